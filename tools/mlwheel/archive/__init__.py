"""Zip files as lists of members that stay compressed. Knows nothing of wheels, ELF or Bazel."""

from mlwheel.archive.deflate import BLOCK_SIZE, FAST, THOROUGH, Deflater, deflate_as_zipfile
from mlwheel.archive.member import Member, Span, Stored, appended, check_name
from mlwheel.archive.reader import inflate, peek, read_members
from mlwheel.archive.splice import Piece, Unpacked, splice
from mlwheel.archive.strictness import irregularities
from mlwheel.archive.writer import replacing, write_archive

__all__ = [
    "BLOCK_SIZE",
    "FAST",
    "THOROUGH",
    "Deflater",
    "Member",
    "Piece",
    "Span",
    "Stored",
    "Unpacked",
    "appended",
    "check_name",
    "deflate_as_zipfile",
    "inflate",
    "irregularities",
    "peek",
    "read_members",
    "replacing",
    "splice",
    "write_archive",
]
