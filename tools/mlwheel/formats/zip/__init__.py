"""Zip files as lists of members that stay compressed."""

from mlwheel.formats.zip.deflate import BLOCK_SIZE, FAST, THOROUGH, Deflater, deflate_as_zipfile
from mlwheel.formats.zip.member import Member, Span, Stored, appended, check_name
from mlwheel.formats.zip.reader import inflate, inflate_in_steps, peek, read_members
from mlwheel.formats.zip.splice import Unpacked, splice
from mlwheel.formats.zip.writer import write_archive
