"""All that the checks need to know of one ELF file, so that it is read only once."""

import base64
import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from mlwheel.base.errors import InputError
from mlwheel.base.gpus import numeric_order
from mlwheel.formats import elf
from mlwheel.formats.elf import hashes, machine, soundness, symbols, tags
from mlwheel.formats.elf.gpu import GpuCode, gpu_code
from mlwheel.formats.elf.relocations import Relocations, read_relocations

ENTRY_POINT_PREFIXES = ("PyInit_", "PyInitU_", "PyModExport_", "PyModExportU_")

_LIBRARY_NAME = re.compile(rb"(?<![\w.+-])(lib[\w+-]+\.so)(\.[0-9.]+)?\0")
_AROUND_A_NAME = 64
_WEAK_VERSION = 0x2
# TensorFlow and XLA put a library's name together at run time, in a function named after it.
_TSL_LOADER = re.compile(r"DsoLoader\d+Get(\w+)DsoHandle")
_TSL_NAMES = {"CudaRuntime": "cudart", "Hip": "amdhip64", "Nvshmem": "nvshmem_host"}


@dataclass(frozen=True)
class Facts:
    cpu: str
    build_id: str
    x86_64_level: int
    is_executable: bool
    interpreter: str
    refuses_dlopen: bool
    skips_system_folders: bool
    binds_now: bool
    page_size: int
    fault: str
    """Why it cannot be loaded, whatever is around it."""
    linkage: elf.Linkage
    versions: dict[str, dict[str, str]]
    """For each library, the symbol versions that are needed from it, each with one symbol or ""."""
    weak_versions: list[str]
    """Those among them that may be missing."""
    defined_versions: list[str]
    has_version_table: bool
    versioned_imports: dict[str, list[str]]
    """By library."""
    unversioned_imports: list[str]
    """Without weak ones, which may stay undefined."""
    export_hashes: bytes
    python_exports: list[str]
    """Entry points, and whatever else is named as Python's symbols are."""
    opens: list[str]
    """The libraries that it names, if it calls dlopen."""
    gpu_architectures: list[str]
    ptx_version: list[int]
    gpu_fault: str
    """Why its GPU code cannot be read."""
    executable_stack: bool
    text_relocations: bool
    tls_size: int
    tls_alignment: int
    has_static_tls: bool
    static_tls_imports: list[str]

    @classmethod
    def of(cls, image: elf.Image) -> "Facts":
        imports = list(symbols.imports(image))
        versions = {
            image.string(need.library): {image.string(v.name): "" for v in need.versions}
            for need in image.version_needs
        }
        versioned: dict[str, list[str]] = {}
        for symbol in sorted(imports, key=lambda symbol: symbol.name, reverse=True):
            if symbol.library and symbol.version:
                versions[symbol.library][symbol.version] = symbol.name
                if not symbol.is_weak:
                    versioned.setdefault(symbol.library, []).append(symbol.name)
        needs = [version for need in image.version_needs for version in need.versions]
        # The loader must find the library behind a filter as it must a needed one.
        filtered = [image.string(value) for tag, value in image.entries if tag == tags.FILTER]
        fault, relocations, export_hashes = _read_as_the_loader(image)
        tls = next((segment for segment in image.segments if segment.p_type == "PT_TLS"), None)
        notable = list(symbols.exports(image, "Py", "DsoHandle"))
        calls_dlopen = any(symbol.name in elf.OPENERS for symbol in imports)
        try:
            gpus, gpu_fault = gpu_code(image), ""
        except InputError as error:
            gpus, gpu_fault = GpuCode(), str(error)
        return cls(
            cpu=machine.cpu(image),
            build_id=machine.build_id(image),
            x86_64_level=machine.x86_64_level(image),
            is_executable=machine.is_executable(image),
            interpreter=machine.interpreter(image),
            refuses_dlopen=machine.refuses_dlopen(image),
            skips_system_folders=machine.skips_system_folders(image),
            binds_now=machine.binds_now(image),
            page_size=machine.page_size(image),
            fault=fault,
            linkage=replace(image.linkage, needed=(*image.linkage.needed, *filtered)),
            versions=versions,
            weak_versions=[image.string(v.name) for v in needs if v.flags & _WEAK_VERSION],
            defined_versions=sorted(map(image.string, image.version_definitions)),
            has_version_table=bool(needs or image.version_definitions),
            versioned_imports=versioned,
            export_hashes=export_hashes,
            unversioned_imports=sorted(s.name for s in imports if not (s.library or s.is_weak)),
            python_exports=sorted(filter(is_python_symbol, notable)),
            opens=sorted(set(_named_libraries(image, notable))) if calls_dlopen else [],
            gpu_architectures=sorted(gpus.architectures, key=numeric_order),
            ptx_version=list(gpus.ptx_version),
            gpu_fault=gpu_fault,
            executable_stack=machine.needs_executable_stack(image),
            text_relocations=machine.has_text_relocations(image),
            tls_size=tls.p_memsz if tls else 0,
            tls_alignment=tls.p_align if tls else 0,
            has_static_tls=relocations.has_static_tls,
            static_tls_imports=relocations.static_tls_imports,
        )

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Facts":
        linkage: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value
            for key, value in fields["linkage"].items()
        }
        export_hashes = base64.b64decode(fields["export_hashes"])
        return replace(cls(**fields), linkage=elf.Linkage(**linkage), export_hashes=export_hashes)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"export_hashes": base64.b64encode(self.export_hashes).decode()}

    def versions_lacking(self, name: str, library: "Facts") -> list[str]:
        """Those that it needs of a NEEDED entry, and that would stop it loading with `library`."""
        # The loader only warns of a library that defines none, but aborts if it has no table.
        if library.has_version_table and not library.defined_versions:
            return []
        needed = self.versions.get(name, {}).keys()
        return sorted(needed - {*library.defined_versions, *self.weak_versions})

    def imports_from(self, library: str) -> list[str]:
        """The symbols that may come from it."""
        return self.versioned_imports.get(library, []) + self.unversioned_imports

    def exports_any(self, names: Iterable[str]) -> bool:
        wanted = {hashes.gnu_hash(name) & ~1 | bit for name in names for bit in (0, 1)}
        return bool(wanted) and not wanted.isdisjoint(array("I", self.export_hashes))

    @property
    def entry_points(self) -> list[str]:
        return [name for name in self.python_exports if name.startswith(ENTRY_POINT_PREFIXES)]

    @property
    def python_imports(self) -> list[str]:
        return [name for name in self.unversioned_imports if is_python_symbol(name)]


def is_python_symbol(name: str) -> bool:
    return name.startswith(("Py", "_Py"))


def _read_as_the_loader(image: elf.Image) -> tuple[str, Relocations, bytes]:
    """The first fault, and what can be read only of a file that has none."""
    if image.is_debug_file:
        return "", Relocations(), b""
    try:
        if fault := next(soundness.faults(image), ""):
            return fault, Relocations(), b""
        if not image.is_dynamic:
            return "", Relocations(), b""
        relocations = read_relocations(image)
        return relocations.fault, relocations, hashes.export_hashes(image)
    except InputError as error:
        return str(error), Relocations(), b""


def _named_libraries(image: elf.Image, exports: list[str]) -> Iterator[str]:
    for found in filter(None, map(_TSL_LOADER.search, exports)):
        yield f"lib{_TSL_NAMES.get(found[1], found[1].lower())}.so"
    for extent in image.sections_named(".rodata"):
        for at in image.find(extent, b".so\0", b".so."):
            start = max(at - _AROUND_A_NAME, extent.start)
            text = image.read(start, min(at + _AROUND_A_NAME, extent.stop) - start)
            for name in _LIBRARY_NAME.finditer(text):
                if start + name.end(1) == at + len(".so"):
                    yield name[0][:-1].decode()
