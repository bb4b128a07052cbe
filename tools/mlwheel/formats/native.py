"""What every format tells of a program or a library. Each adds its own facts in a subclass."""

import zlib
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from mlwheel.formats.gpu_code import GpuCode
from mlwheel.formats.linkage import Linkage

# How the functions that make a file a Python module start.
ENTRY_POINTS = ("PyInit_", "PyInitU_", "PyModExport_", "PyModExportU_")


@dataclass(frozen=True, kw_only=True)
class NativeFile:
    """The code for one CPU. A universal Mach-O file has several."""

    cpu: str
    is_program: bool
    linkage: Linkage
    is_dynamic: bool = True
    build_id: str = ""
    optional: tuple[str, ...] = ()
    """The needed libraries that it loads without: delay-loaded or weak ones."""
    signature: Literal["", "ad hoc", "real"] = ""
    has_stale_signature: bool = False
    python_exports: list[str] = field(default_factory=list)
    """Entry points, and whatever else is named as Python's symbols are."""

    # A quick reading may leave out the rest.
    fault: str = ""
    """Why it cannot be loaded, whatever is around it."""
    binds_now: bool = True
    """Whether a missing function stops a program from starting, and not only from calling it."""
    bound_imports: dict[str, list[str]] = field(default_factory=dict)
    """The symbols that the linker has tied to each library. Weak ones are in neither table."""
    free_imports: list[str] = field(default_factory=list)
    """Those that anything in the process may define."""
    export_hashes: bytes = b""
    """Far smaller than the names."""
    reexported: tuple[str, ...] = ()
    """The needed libraries whose exports count as its own."""
    opens: list[str] = field(default_factory=list)
    """The libraries that it names, if it opens some at run time."""
    gpu: GpuCode = field(default_factory=GpuCode)

    @staticmethod
    def hashes_of(symbol: str) -> tuple[int, ...]:
        """What `export_hashes` may have for it."""
        return (zlib.crc32(symbol.encode(errors="surrogateescape")),)

    def exported_among(self, symbols: Iterable[str]) -> set[str]:
        wanted = [(value, symbol) for symbol in symbols for value in self.hashes_of(symbol)]
        found = dict(wanted).keys() & array("I", self.export_hashes) if wanted else set()
        return {symbol for value, symbol in wanted if value in found}

    def imports_from(self, library: str) -> list[str]:
        """The symbols that may come from it."""
        return self.bound_imports.get(library, []) + self.free_imports

    @property
    def may_be_stripped(self) -> bool:
        """Not if that would lose its maker's signature, or what was appended to it."""
        return self.signature != "real"

    @property
    def entry_points(self) -> list[str]:
        return [name for name in self.python_exports if name.startswith(ENTRY_POINTS)]

    @property
    def python_imports(self) -> list[str]:
        return list(filter(is_python_symbol, self.free_imports))


def is_python_symbol(name: str) -> bool:
    return name.startswith(("Py", "_Py"))


def summary_of(exports: Iterable[str]) -> tuple[list[str], bytes]:
    """A file's `python_exports` and `export_hashes`."""
    of_python, hashes = [], array("I")
    for name in exports:
        hashes.extend(NativeFile.hashes_of(name))
        of_python += [name] if is_python_symbol(name) else []
    return sorted(of_python), hashes.tobytes()
