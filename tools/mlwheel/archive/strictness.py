"""What a zip reader tolerates, but another reader could take differently."""

import os
import zipfile
from collections.abc import Iterator
from typing import BinaryIO

from mlwheel.archive import records

_DATA_DESCRIPTOR = 0x8
_SEE_ZIP64 = 0xFFFFFFFF


def irregularities(file: BinaryIO) -> list[str]:
    """One phrase for each kind. The archive must be one that `read_members` accepts."""
    return list(dict.fromkeys(_irregularities(file)))


def _irregularities(file: BinaryIO) -> Iterator[str]:
    with zipfile.ZipFile(file) as archive:
        entries, directory, comment = archive.infolist(), archive.start_dir, archive.comment
    if comment or any(entry.comment for entry in entries):
        yield "comments"
    if len({entry.filename for entry in entries}) < len(entries):
        yield "duplicate names"
    file.seek(-records.END.size - len(comment), os.SEEK_END)
    if file.read(len(records.END_MAGIC)) != records.END_MAGIC:
        yield "data after the archive"

    position: int | None = 0
    for entry in sorted(entries, key=lambda entry: entry.header_offset):
        if position not in (None, entry.header_offset):
            yield "data between its members" if position else "data before the archive"
        header = os.pread(file.fileno(), records.LOCAL.size, max(entry.header_offset, 0))
        fields = records.LOCAL.unpack(header.ljust(records.LOCAL.size, b"\0"))
        _, _, flags, method, _, _, crc, stored, size, name_size, extra_size = fields
        if (flags | entry.flag_bits) & _DATA_DESCRIPTOR:
            yield "data descriptors"
            position = None
            continue
        sizes = ((stored, entry.compress_size), (size, entry.file_size))
        same_sizes = all(local in (central, _SEE_ZIP64) for local, central in sizes)
        if not same_sizes or (method, crc) != (entry.compress_type, entry.CRC):
            yield "local and central headers that disagree"
        position = entry.header_offset + len(header) + name_size + extra_size + entry.compress_size
    if position not in (None, directory):
        yield "data between its members"
