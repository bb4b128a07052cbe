"""Zip files as lists of members that stay compressed. Knows nothing of wheels, ELF or Bazel."""

from mlwheel.formats.zip.deflate import BLOCK_SIZE, FAST, THOROUGH, Deflater, deflate_as_zipfile
from mlwheel.formats.zip.member import Member, Span, Stored, appended, check_name
from mlwheel.formats.zip.reader import inflate, peek, read_members
from mlwheel.formats.zip.splice import Piece, Unpacked, splice
from mlwheel.formats.zip.strictness import irregularities
from mlwheel.formats.zip.writer import replacing, write_archive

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
