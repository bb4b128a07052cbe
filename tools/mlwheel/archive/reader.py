"""Lists an archive's members, and inflates them on demand."""

import os
import stat
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO

from zlib_ng import zlib_ng

from mlwheel import limits
from mlwheel.archive import records
from mlwheel.archive.member import Member, Span, Stored, check_name
from mlwheel.errors import InputError

READ_SIZE = 1 << 18
_LARGEST_BLOCK = 1 << 20
_PEEK_READ_SIZE = 512
_ENCRYPTED = 0x1
# With the longest comment.
_LONGEST_END = records.END64.size + records.LOCATOR64.size + records.END.size + 0xFFFF


def read_members(file: BinaryIO) -> list[Member]:
    """The archive's files, without its directory entries. They are valid while `file` is open."""
    _check_directory(file)
    try:
        with zipfile.ZipFile(file) as archive:
            entries, directory = archive.infolist(), archive.start_dir
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError) as error:
        raise InputError(f"not a zip archive, or a truncated one ({error})") from None

    limits.UNPACKED_SIZE.check(sum(entry.file_size for entry in entries))
    members: dict[str, Member] = {}
    limit = directory
    for entry in sorted(entries, key=lambda entry: entry.header_offset, reverse=True):
        if entry.orig_filename.endswith("/") and not entry.file_size:
            continue
        member = _member(file.fileno(), entry, limit)
        if members.setdefault(member.name, member) is not member:
            raise InputError(f"two members are named {member.name}")
        limit = entry.header_offset
    return list(reversed(members.values()))


def _check_directory(file: BinaryIO) -> None:
    """zipfile parses all of the directory, whatever count the archive states, so we count first."""
    descriptor, file_size = file.fileno(), file.seek(0, os.SEEK_END)
    start = max(file_size - _LONGEST_END, 0)
    before, magic, after = os.pread(descriptor, _LONGEST_END, start).rpartition(records.END_MAGIC)
    if len(magic + after) < records.END.size:
        return
    size = records.END.unpack_from(magic + after)[5]
    end = start + len(before)
    end64 = before[-records.END64.size - records.LOCATOR64.size :]
    if (
        end64.startswith(records.END64_MAGIC)
        and records.LOCATOR64_MAGIC in end64[records.END64.size :]
    ):
        size = records.END64.unpack_from(end64)[8]
        end -= len(end64)
    limits.DIRECTORY_SIZE.check(min(size, file_size))
    directory = Span(descriptor, max(end - size, 0), min(size, end))
    count, carried = 0, b""
    for block in directory.blocks():
        count += (carried + block).count(records.CENTRAL_MAGIC)
        carried = block[1 - len(records.CENTRAL_MAGIC) :]
    limits.MEMBERS.check(count)


def stored_name(entry: zipfile.ZipInfo) -> bytes:
    is_utf8 = entry.orig_filename.isascii() or entry.flag_bits & records.UTF8_NAME
    return entry.orig_filename.encode("utf-8" if is_utf8 else "cp437")


def _member(descriptor: int, entry: zipfile.ZipInfo, limit: int) -> Member:
    """`limit` is where the next record starts. Members that overlap are a known zip bomb."""
    name = entry.orig_filename
    encoded = stored_name(entry)
    if not name.isascii():
        # Info-ZIP stores a name's UTF-8 without saying so.
        with suppress(UnicodeError):
            name = encoded.decode()
    check_name(name)
    if entry.flag_bits & _ENCRYPTED:
        raise InputError(f"{name} is encrypted")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{name} uses zip method {entry.compress_type}, not deflate or none")

    wanted = records.LOCAL.size + len(encoded)
    within = 0 <= entry.header_offset <= limit - wanted
    header = os.pread(descriptor, wanted, entry.header_offset) if within else b""
    if not header.startswith(records.LOCAL_MAGIC) or header[records.LOCAL.size :] != encoded:
        raise InputError(f"{name}: its header is not where the zip directory says")
    *_, name_size, extra_size = records.LOCAL.unpack_from(header)
    start = entry.header_offset + records.LOCAL.size + name_size + extra_size
    if start + entry.compress_size > limit:
        raise InputError(f"{name} is truncated, or overlaps another member")

    mode = entry.external_attr >> 16
    return Member(
        name=name,
        executable=bool(mode & 0o111) and not stat.S_ISLNK(mode),
        deflated=entry.compress_type == zipfile.ZIP_DEFLATED,
        crc=entry.CRC,
        size=entry.file_size,
        stored=Span(descriptor, start, entry.compress_size),
    )


def inflate(member: Member) -> Iterator[bytes]:
    """The member's content in bounded blocks, checked against its size and CRC."""
    return checked(member, _content(member, READ_SIZE, _LARGEST_BLOCK))


def inflate_from(stored: Stored, window: bytes) -> Iterator[bytes]:
    """The rest of a deflate stream from the start of a block, unchecked."""
    return _inflated(stored.blocks(READ_SIZE), _LARGEST_BLOCK, window)


def checked(member: Member, content: Iterable[bytes]) -> Iterator[bytes]:
    crc = size = 0
    for block in content:
        crc = zlib_ng.crc32(block, crc)
        size += len(block)
        if size > member.size:
            break
        yield block
    if size != member.size:
        raise InputError(f"its size is not the {member.size} bytes that the archive states")
    if crc != member.crc:
        raise InputError(f"its CRC is {crc:08x}, and the archive states {member.crc:08x}")


def peek(member: Member, size: int) -> bytes:
    """The first bytes of the content, unchecked."""
    head = b""
    for block in _content(member, _PEEK_READ_SIZE, size):
        head += block
        if len(head) >= size:
            break
    return head[:size]


def _content(member: Member, read_size: int, largest_block: int) -> Iterator[bytes]:
    blocks = member.stored.blocks(read_size)
    return _inflated(blocks, largest_block) if member.deflated else blocks


def _inflated(stored: Iterable[bytes], largest_block: int, window: bytes = b"") -> Iterator[bytes]:
    inflater = zlib_ng.decompressobj(wbits=-zlib_ng.MAX_WBITS, zdict=window)
    try:
        for pending in stored:
            while not inflater.eof and (block := inflater.decompress(pending, largest_block)):
                yield block
                pending = inflater.unconsumed_tail
    except zlib_ng.error as error:  # type: ignore[misc]  # Its stub is not a class.
        raise InputError(f"its compressed data is damaged ({error})") from None
    if not inflater.eof:
        raise InputError("its compressed data ends early")
