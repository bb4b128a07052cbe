"""Writes members in one canonical form, whole or not at all."""

import os
import secrets
import stat
import struct
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from mlwheel.archive import records
from mlwheel.archive.member import Member, check_name

# Some readers take the 32-bit fields as signed, so zip64 starts at 2 GiB, as in Python's zipfile.
_LARGEST_32 = (1 << 31) - 1
_SEE_ZIP64 = 0xFFFFFFFF
_SEE_ZIP64_COUNT = 0xFFFF
_VERSION = 20
_VERSION_ZIP64 = 45
_MADE_ON_UNIX = 3 << 8
_MIDNIGHT = 0
_JANUARY_1_1980 = 1 << 5 | 1


def write_archive(
    path: Path, members: Iterable[Member], on_copied: Callable[[int], None] = lambda _: None
) -> None:
    """Copies the members' stored bytes, in the order given."""
    with replacing(path) as out:
        directory = []
        offset = 0
        for member in members:
            local, central = _headers(member, offset)
            directory.append(central)
            out.write(local)
            for block in member.stored.blocks():
                on_copied(out.write(block))
            offset += len(local) + member.stored.size
        out.writelines(directory)
        out.write(_end(len(directory), sum(map(len, directory)), offset))


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file, which takes the path only once it is whole."""
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb", buffering=1 << 18) as out:
            yield out
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def _headers(member: Member, offset: int) -> tuple[bytes, bytes]:
    check_name(member.name)
    name = member.name.encode()
    large = max(member.size, member.stored.size) > _LARGEST_32
    far = offset > _LARGEST_32
    sizes = [member.size, member.stored.size] if large else []
    local_extra = _zip64_field(sizes)
    central_extra = _zip64_field([*sizes, offset] if far else sizes)
    version = _VERSION_ZIP64 if large or far else _VERSION
    shared = (
        version,
        0 if name.isascii() else records.UTF8_NAME,
        zipfile.ZIP_DEFLATED if member.deflated else zipfile.ZIP_STORED,
        _MIDNIGHT,
        _JANUARY_1_1980,
        member.crc,
        _SEE_ZIP64 if large else member.stored.size,
        _SEE_ZIP64 if large else member.size,
        len(name),
    )
    # pip keeps the executable bit only of an entry that is marked as a regular file.
    mode = stat.S_IFREG | (0o755 if member.executable else 0o644)
    local = records.LOCAL.pack(records.LOCAL_MAGIC, *shared, len(local_extra))
    central = records.CENTRAL.pack(
        *(records.CENTRAL_MAGIC, _MADE_ON_UNIX | version, *shared, len(central_extra)),
        *(0, 0, 0, mode << 16, _SEE_ZIP64 if far else offset),
    )
    return local + name + local_extra, central + name + central_extra


def _zip64_field(values: list[int]) -> bytes:
    return struct.pack(f"<2H{len(values)}Q", 1, 8 * len(values), *values) if values else b""


def _end(count: int, size: int, offset: int) -> bytes:
    if count < _SEE_ZIP64_COUNT and max(size, offset) <= _LARGEST_32:
        return records.END.pack(records.END_MAGIC, 0, 0, count, count, size, offset, 0)
    versions = (_MADE_ON_UNIX | _VERSION_ZIP64, _VERSION_ZIP64)
    rest = records.END64.size - 12
    markers = (_SEE_ZIP64_COUNT, _SEE_ZIP64_COUNT, _SEE_ZIP64, _SEE_ZIP64)
    return (
        records.END64.pack(records.END64_MAGIC, rest, *versions, 0, 0, count, count, size, offset)
        + records.LOCATOR64.pack(records.LOCATOR64_MAGIC, 0, offset + size, 1)
        + records.END.pack(records.END_MAGIC, 0, 0, *markers, 0)
    )
