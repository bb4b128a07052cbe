"""A PE file's headers, imports and exports, as pefile reads them."""

import hashlib
import io
import mmap
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import IO, Any

from mlwheel.base import limits
from mlwheel.base.errors import InputError
from mlwheel.formats import gpu_code
from mlwheel.formats.linkage import Linkage
from mlwheel.formats.native import NativeFile, is_python_symbol, summary_of
from mlwheel.formats.parts import Part
from mlwheel.formats.region import Region

# The version, as in 311, 3 or 313t, and the mark of a debug build.
PYTHON_DLL = re.compile(r"python(3\d*t?)(_d)?\.dll", re.IGNORECASE)
_CPUS = {0x14C: "x86", 0x1C4: "arm", 0x8664: "x86_64", 0xAA64: "arm64"}
_EXPORTS, _IMPORTS, _RESOURCES, CERTIFICATES = 0, 1, 2, 4
_LOAD_CONFIG, BOUND_IMPORTS, _DELAYED_IMPORTS, _DOT_NET = 10, 11, 13, 14
# The size of an entry of each table of imports, and where in it the addresses of the name and of
# the symbols are. Old linkers give only the second list of symbols, which the loader overwrites.
_TABLES = {_IMPORTS: (20, 12, (0, 16)), _DELAYED_IMPORTS: (32, 4, (16,))}
_WIDE = 0x20B
_LONGEST_NAME = 4096
_DIGESTS = {
    "sha1": bytes.fromhex("06052b0e03021a"),
    "sha256": bytes.fromhex("0609608648016503040201"),
    "sha384": bytes.fromhex("0609608648016503040202"),
    "sha512": bytes.fromhex("0609608648016503040203"),
}


@dataclass(frozen=True, kw_only=True)
class PeFile(NativeFile):
    linker_version: tuple[int, int]
    forwarded: tuple[str, ...]
    """The needed DLLs that its exports stand for."""

    @property
    def python_imports(self) -> list[str]:
        dlls = filter(PYTHON_DLL.fullmatch, self.bound_imports)
        return [name for dll in dlls for name in self.bound_imports[dll] if is_python_symbol(name)]


@dataclass(frozen=True)
class ImportedDll:
    name: str
    is_delayed: bool
    pointer: int
    """Where the file has the name's address."""
    symbols_address: int


class Image:
    def __init__(self, file: Region, headers: Any) -> None:
        self.file, self.headers = file, headers
        self._names_size = self._symbol_count = 0
        self._is_wide = headers.OPTIONAL_HEADER.Magic == _WIDE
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

    @property
    def search_flags_offset(self) -> int | None:
        if address := self._directory(_LOAD_CONFIG)[0]:
            start, field = self._offset(address), 0x4E if self._is_wide else 0x36
            return start + field if self.file.unpack("<I", start)[0] >= field + 2 else None
        return None

    def facts(self, *, quickly: bool) -> PeFile:
        forwarded, flags_at = self.forwarded(), self.search_flags_offset
        required = [*(one.name for one in self.imports if not one.is_delayed), *forwarded]
        needed = tuple(dict.fromkeys([*(one.name for one in self.imports), *forwarded]))
        flags = self.file.unpack("<H", flags_at)[0] if flags_at else 0
        python_exports, export_hashes = summary_of(self.exports(with_numbers=True))
        # The runtime compiles an assembly for whichever CPU it is on.
        is_managed, options = bool(self._directory(_DOT_NET)[0]), self.headers.OPTIONAL_HEADER
        file = PeFile(
            cpu="" if is_managed else _CPUS.get(self.headers.FILE_HEADER.Machine, "another CPU"),
            is_program=not self.headers.FILE_HEADER.IMAGE_FILE_DLL,
            linkage=Linkage(needed=needed, search_flags=flags),
            optional=tuple(sorted(set(needed).difference(required))),
            python_exports=python_exports,
            export_hashes=export_hashes,
            signature="real" if self.certificates else "",
            linker_version=(options.MajorLinkerVersion, options.MinorLinkerVersion),
            forwarded=tuple(forwarded),
        )
        if quickly:
            return file
        bound = forwarded
        for one in self.imports:
            bound.setdefault(one.name, []).extend(self._symbols(one.symbols_address))
        return replace(
            file,
            bound_imports=bound,
            gpu=gpu_code.read(self.file.stream, *self.gpu_sections()),
            has_stale_signature=bool(self.certificates) and not self._is_as_signed(),
        )

    def gpu_sections(self) -> tuple[Iterator[range], Iterator[range]]:
        """CUDA's, and HIP's. A section's name has at most eight letters."""
        return self._sections(b".nv_fatb", b"__nv_rel"), self._sections(b".hip_fat")

    def _sections(self, *names: bytes) -> Iterator[range]:
        for one in self.headers.sections:
            if one.Name in names:
                size = min(one.SizeOfRawData, one.Misc_VirtualSize)
                yield self.file.part(one.PointerToRawData, size)

    def _offset(self, address: int) -> int:
        return int(self.headers.get_offset_from_rva(address))

    def _directory(self, index: int) -> tuple[int, int]:
        offset = self.entry_offset(index)
        address, size = self.file.unpack("<2I", offset) if offset else (0, 0)
        return (address, size) if address else (0, 0)

    def _imports(self, table: int) -> Iterator[ImportedDll]:
        """pefile's own walk gives up silently after 8,192 symbols, and keeps no offsets."""
        (address, _), (size, field, lists), count = self._directory(table), _TABLES[table], 0
        while address:
            entry = self._offset(address + count * size)
            if not (name := self.file.unpack("<I", entry + field)[0]):
                return
            limits.DYNAMIC_ENTRIES.check(count := count + 1)
            symbols = next(filter(None, (self.file.unpack("<I", entry + at)[0] for at in lists)), 0)
            yield ImportedDll(self._text(name), table == _DELAYED_IMPORTS, entry + field, symbols)

    def _symbols(self, address: int) -> Iterator[str]:
        """One that is imported by its number is written as #12."""
        form, size = ("<q", 8) if self._is_wide else ("<i", 4)
        at = address and self._offset(address)
        while at and (value := self.file.unpack(form, at)[0]):
            limits.IMPORTS.check(count := self._symbol_count + 1)
            self._symbol_count, at = count, at + size
            yield f"#{value & 0xFFFF}" if value < 0 else self._text(value + 2)

    def _export_table(self, *, of_names: bool) -> tuple[int, tuple[int, ...]]:
        """The number of the first export, and the addresses of the names or of the exports."""
        if not (address := self._directory(_EXPORTS)[0]):
            return 0, ()
        first, *fields = self.file.unpack("<5I", self._offset(address + 16))
        count, table = fields[of_names::2]
        limits.EXPORTED_NAMES.check(count)
        return first, self.file.unpack(f"<{count}I", self._offset(table)) if count else ()

    def exports(self, *, with_numbers: bool = False) -> Iterator[str]:
        yield from map(self._text, self._export_table(of_names=True)[1])
        if with_numbers:
            first, addresses = self._export_table(of_names=False)
            yield from (f"#{number}" for number, address in enumerate(addresses, first) if address)

    def forwarded(self) -> dict[str, list[str]]:
        """By DLL. An export that lies within the table of exports is text: `other.function`."""
        start, size = self._directory(_EXPORTS)
        found: dict[str, list[str]] = {}
        for address in self._export_table(of_names=False)[1]:
            if start <= address < start + size:
                dll, _, symbol = self._text(address).rpartition(".")
                found.setdefault(dll if "." in dll else f"{dll}.dll", []).append(symbol)
        return found

    def _text(self, address: int) -> str:
        offset = self._offset(address)
        data = self.file.read(offset, min(_LONGEST_NAME, len(self.file.extent) - offset))
        name = data.partition(b"\0")[0]
        self._names_size += len(name)
        limits.NAMES_SIZE.check(self._names_size)
        return name.decode(errors="surrogateescape")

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
    # Imported here, so that a wheel for another system does not pay for it.
    import pefile  # type: ignore[import-untyped]

    with ExitStack() as stack:
        # pefile needs all of the content, which a mapping keeps out of memory.
        try:
            descriptor = stream.fileno()
        except io.UnsupportedOperation:
            stream.seek(0)
            shutil.copyfileobj(stream, copy := stack.enter_context(tempfile.TemporaryFile()))
            copy.flush()
            descriptor = copy.fileno()
        content = stack.enter_context(mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ))
        try:
            yield Image(Region(stream), pefile.PE(data=content, fast_load=True))
        except pefile.PEFormatError as error:
            raise InputError(f"it is a damaged PE file ({error.value})") from None


def read(stream: IO[bytes], *, quickly: bool = False) -> list[PeFile]:
    """Empty for a DOS program, and for data that starts as one."""
    file = Region(stream)
    if len(file.extent) >= 64:
        (start,) = file.unpack("<I", 60)
        if start + 4 <= len(file.extent) and file.read(start, 4) == b"PE\0\0":
            with opened(stream) as image:
                return [image.facts(quickly=quickly)]
    return []


def exports(stream: IO[bytes]) -> list[str]:
    with opened(stream) as image:
        return list(image.exports())


def parts(stream: IO[bytes]) -> Iterator[Part]:
    """Symbols and debug data are in a .pdb file of their own."""
    if read(stream, quickly=True):
        with opened(stream) as image:
            yield from gpu_code.parts(stream, *image.gpu_sections())


def product_name(stream: IO[bytes]) -> str:
    """As its maker states it in the version resource."""
    with opened(stream) as image:
        image.headers.parse_data_directories([_RESOURCES])
        blocks = (block for some in getattr(image.headers, "FileInfo", ()) for block in some)
        tables = (table for block in blocks for table in getattr(block, "StringTable", ()))
        return next((t.entries.get(b"ProductName", b"") for t in tables), b"").decode(
            "utf-8", "replace"
        )
