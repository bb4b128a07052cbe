"""All that the checks need to know of one ELF file, so that it is read only once."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from mlwheel import elf
from mlwheel.elf import machine, symbols
from mlwheel.elf.gpu import gpu_architectures
from mlwheel.errors import InputError

ENTRY_POINT_PREFIXES = ("PyInit_", "PyInitU_", "PyModExport_", "PyModExportU_")

_LIBRARY_NAME = re.compile(rb"(?<![\w.+-])(lib[\w+-]+\.so)(\.[0-9.]+)?\0")
_AROUND_A_NAME = 64
# TensorFlow and XLA put a library's name together at run time, in a function named after it.
_TSL_LOADER = re.compile(r"DsoLoader\d+Get(\w+)DsoHandle")
_TSL_NAMES = {"CudaRuntime": "cudart", "Hip": "amdhip64", "Nvshmem": "nvshmem_host"}


@dataclass(frozen=True)
class Facts:
    cpu: str
    x86_64_level: int
    is_program: bool
    linkage: elf.Linkage
    versions: dict[str, dict[str, str]]
    """For each library, the symbol versions that are needed from it, each with one symbol or ""."""
    defined_versions: list[str]
    unversioned_imports: list[str]
    """Without weak ones, which may stay undefined."""
    python_exports: list[str]
    """Entry points, and whatever else is named as Python's symbols are."""
    opens: list[str]
    """The libraries that it names, if it calls dlopen."""
    gpu_architectures: list[str]
    gpu_fault: str
    """Why its GPU code cannot be read."""
    executable_stack: bool
    text_relocations: bool

    @classmethod
    def of(cls, image: elf.Image) -> "Facts":
        imports = list(symbols.imports(image))
        versions = {
            image.string(need.library): dict.fromkeys(map(image.string, need.versions), "")
            for need in image.version_needs
        }
        for symbol in sorted(imports, key=lambda symbol: symbol.name, reverse=True):
            if symbol.library and symbol.version:
                versions[symbol.library][symbol.version] = symbol.name
        notable = list(symbols.exports(image, "Py", "DsoHandle"))
        calls_dlopen = any(symbol.name in elf.OPENERS for symbol in imports)
        try:
            gpus, gpu_fault = gpu_architectures(image), ""
        except InputError as error:
            gpus, gpu_fault = set(), str(error)
        return cls(
            cpu=machine.cpu(image),
            x86_64_level=machine.x86_64_level(image),
            is_program=image.header.e_type == "ET_EXEC" or bool(image.segment("PT_INTERP")),
            linkage=image.linkage,
            versions=versions,
            defined_versions=sorted(map(image.string, image.version_definitions)),
            unversioned_imports=sorted(s.name for s in imports if not (s.library or s.is_weak)),
            python_exports=sorted(filter(is_python_symbol, notable)),
            opens=sorted(set(_named_libraries(image, notable))) if calls_dlopen else [],
            gpu_architectures=sorted(gpus, key=_in_numeric_order),
            gpu_fault=gpu_fault,
            executable_stack=machine.needs_executable_stack(image),
            text_relocations=machine.has_text_relocations(image),
        )

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Facts":
        linkage: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value
            for key, value in fields["linkage"].items()
        }
        return replace(cls(**fields), linkage=elf.Linkage(**linkage))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def entry_points(self) -> list[str]:
        return [name for name in self.python_exports if name.startswith(ENTRY_POINT_PREFIXES)]

    @property
    def python_imports(self) -> list[str]:
        return [name for name in self.unversioned_imports if is_python_symbol(name)]


def is_python_symbol(name: str) -> bool:
    return name.startswith(("Py", "_Py"))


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


def _in_numeric_order(name: str) -> tuple[str, int, str]:
    kind, _, number = name.rpartition("_")
    return kind, len(number.rstrip("af") if kind else number), number
