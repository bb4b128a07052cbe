"""A PE file's headers, imports and exports, as pefile reads them."""

import hashlib
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import pefile  # type: ignore[import-untyped]

from mlwheel.base import limits
from mlwheel.base.errors import InputError
from mlwheel.formats.binary import ENTRY_POINTS, Binary, Region
from mlwheel.formats.linkage import Linkage

_CPUS = {0x14C: "x86", 0x1C4: "arm", 0x8664: "x86_64", 0xAA64: "arm64"}
_EXPORTS, _IMPORTS, CERTIFICATES, BOUND_IMPORTS, _DELAYED_IMPORTS, _DOT_NET = 0, 1, 4, 11, 13, 14
# The size of an entry of each table of imports, and where in it the name's address is.
_TABLES = {_IMPORTS: (20, 12), _DELAYED_IMPORTS: (32, 4)}
_LONGEST_NAME = 1024
_DIGESTS = {
    "sha1": bytes.fromhex("06052b0e03021a"),
    "sha256": bytes.fromhex("0609608648016503040201"),
    "sha384": bytes.fromhex("0609608648016503040202"),
    "sha512": bytes.fromhex("0609608648016503040203"),
}


@dataclass(frozen=True)
class Import:
    name: str
    is_delayed: bool
    pointer: int
    """Where the file has the name's address."""


class Image:
    def __init__(self, file: Region, headers: Any) -> None:
        self.file, self.headers = file, headers
        self.checksum_offset: int = headers.OPTIONAL_HEADER.get_field_absolute_offset("CheckSum")
        for section in headers.sections:
            if section.SizeOfRawData:
                file.part(section.PointerToRawData, section.SizeOfRawData)
        self.imports = [one for table in _TABLES for one in self._imports(table)]
        # This directory alone has an offset in the file, and not an address.
        self.certificates = file.part(*self._directory(CERTIFICATES))

    def entry_offset(self, directory: int) -> int | None:
        entries = self.headers.OPTIONAL_HEADER.DATA_DIRECTORY
        return int(entries[directory].get_file_offset()) if directory < len(entries) else None

    def binary(self) -> Binary:
        needed = tuple(dict.fromkeys(one.name for one in self.imports))
        # The runtime compiles an assembly for whichever CPU it is on.
        is_managed = bool(self._directory(_DOT_NET)[0])
        return Binary(
            cpu="" if is_managed else _CPUS.get(self.headers.FILE_HEADER.Machine, "another CPU"),
            is_program=not self.headers.FILE_HEADER.IMAGE_FILE_DLL,
            linkage=Linkage(needed=needed),
            optional=frozenset(needed) - {one.name for one in self.imports if not one.is_delayed},
            entry_points=tuple(name for name in self.exports() if name.startswith(ENTRY_POINTS)),
            signature="real" if self.certificates else "",
            has_stale_signature=bool(self.certificates) and not self._is_as_signed(),
            system="Windows",
        )

    def _directory(self, index: int) -> tuple[int, int]:
        offset = self.entry_offset(index)
        address, size = self.file.unpack("<2I", offset) if offset else (0, 0)
        return (address, size) if address else (0, 0)

    def _imports(self, table: int) -> Iterator[Import]:
        """pefile's own walk gives up silently after 8,192 symbols, and keeps no offsets."""
        (address, _), (size, field), count = self._directory(table), _TABLES[table], 0
        while address:
            pointer = self.headers.get_offset_from_rva(address + count * size + field)
            if not (name := self.file.unpack("<I", pointer)[0]):
                return
            limits.DYNAMIC_ENTRIES.check(count := count + 1)
            yield Import(self._text(name), table == _DELAYED_IMPORTS, pointer)

    def exports(self) -> Iterator[str]:
        if address := self._directory(_EXPORTS)[0]:
            count, _, names = self.file.unpack(
                "<3I", self.headers.get_offset_from_rva(address + 24)
            )
            limits.EXPORTED_NAMES.check(count)
            if count:
                table = self.file.unpack(f"<{count}I", self.headers.get_offset_from_rva(names))
                yield from map(self._text, table)

    def _text(self, address: int) -> str:
        offset = self.headers.get_offset_from_rva(address)
        data = self.file.read(offset, min(_LONGEST_NAME, len(self.file.extent) - offset))
        return data.partition(b"\0")[0].decode(errors="surrogateescape")

    def _is_as_signed(self) -> bool:
        """Whether the signature states the file's digest. Who signed it is not checked."""
        table, entry = self.certificates, self.entry_offset(CERTIFICATES) or 0
        signature = self.file.read(table.start, min(len(table), 4096))
        named = {name: signature.find(oid) for name, oid in _DIGESTS.items() if oid in signature}
        digest = hashlib.new(min(named, key=named.__getitem__, default="sha256"))
        for start, stop in [
            (0, self.checksum_offset),
            (self.checksum_offset + 4, entry),
            (entry + 8, table.start),
            (table.stop, len(self.file.extent)),
        ]:
            for block in self.file.blocks(start, stop):
                digest.update(block)
        return digest.digest() in signature


def is_loadable(head: bytes) -> bool:
    """Whether a file that starts so may be a PE file. Text that starts with MZ has no NUL."""
    return head.startswith(b"MZ") and 0 in head


@contextmanager
def opened(stream: IO[bytes]) -> Iterator[Image]:
    with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        try:
            yield Image(Region(stream), pefile.PE(data=content, fast_load=True))
        except pefile.PEFormatError as error:
            raise InputError(f"it is a damaged PE file ({error.value})") from None


def read(stream: IO[bytes]) -> list[Binary]:
    """Empty for a DOS program, and for data that starts as one."""
    file = Region(stream)
    if len(file.extent) >= 64:
        (start,) = file.unpack("<I", 60)
        if start + 4 <= len(file.extent) and file.read(start, 4) == b"PE\0\0":
            with opened(stream) as image:
                return [image.binary()]
    return []


def exports(stream: IO[bytes]) -> list[str]:
    with opened(stream) as image:
        return list(image.exports())
