"""All that a plan and the checks need to know of one ELF file, so that it is read only once."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import IO

from mlwheel.base.errors import InputError
from mlwheel.formats import gpu_code
from mlwheel.formats.elf import hashes, machine, soundness, symbols, tags
from mlwheel.formats.elf.image import Image
from mlwheel.formats.elf.relocations import Relocations, read_relocations
from mlwheel.formats.native import NativeFile, is_python_symbol

# They search the paths of the file that calls them.
_OPENERS = ("dlopen", "dlmopen")
_LIBRARY_NAME = re.compile(rb"(?<![\w.+-])(lib[\w+-]+\.so)(\.[0-9.]+)?\0")
_AROUND_A_NAME = 64
_WEAK_VERSION = 0x2
_BIND_NOW, _NOW, _NO_DLOPEN, _NO_DEFAULT_FOLDERS = 0x8, 0x1, 0x40, 0x800
# TensorFlow and XLA put a library's name together at run time, in a function named after it.
_TSL_LOADER = re.compile(r"DsoLoader\d+Get(\w+)DsoHandle")
_TSL_NAMES = {"CudaRuntime": "cudart", "Hip": "amdhip64", "Nvshmem": "nvshmem_host"}


@dataclass(frozen=True, kw_only=True)
class ElfFile(NativeFile):
    calls_dlopen: bool
    has_payload: bool

    # A quick reading leaves out the rest.
    x86_64_level: int = 1
    interpreter: str = ""
    refuses_dlopen: bool = False
    skips_system_folders: bool = False
    page_size: int = 0
    versions: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each library, the symbol versions that are needed from it, each with one symbol or ""."""
    weak_versions: tuple[str, ...] = ()
    """Those among them that may be missing."""
    defined_versions: tuple[str, ...] = ()
    has_version_table: bool = False
    executable_stack: bool = False
    text_relocations: bool = False
    tls_size: int = 0
    tls_alignment: int = 0
    has_static_tls: bool = False
    static_tls_imports: tuple[str, ...] = ()

    @staticmethod
    def hashes_of(symbol: str) -> tuple[int, ...]:
        """The file's own table has them, with a flag in the lowest bit."""
        value = hashes.gnu_hash(symbol)
        return value & ~1, value | 1

    @property
    def may_be_stripped(self) -> bool:
        return not self.has_payload


def read(stream: IO[bytes], *, quickly: bool = False) -> ElfFile:
    image = Image(stream)
    file = ElfFile(
        cpu=machine.cpu(image),
        is_program=machine.is_executable(image),
        linkage=image.linkage,
        is_dynamic=image.is_dynamic,
        build_id=machine.build_id(image),
        calls_dlopen=quickly and symbols.uses_any(image, _OPENERS),
        has_payload=bool(image.payload),
    )
    return file if quickly else _completed(file, image)


def _completed(file: ElfFile, image: Image) -> ElfFile:
    imports = list(symbols.imports(image))
    versions = {
        image.string(need.library): {image.string(v.name): "" for v in need.versions}
        for need in image.version_needs
    }
    bound: dict[str, list[str]] = {}
    for symbol in sorted(imports, key=lambda symbol: symbol.name, reverse=True):
        if symbol.library and symbol.version:
            versions[symbol.library][symbol.version] = symbol.name
            if not symbol.is_weak:
                bound.setdefault(symbol.library, []).append(symbol.name)
    needs = [version for need in image.version_needs for version in need.versions]
    # The loader must find the library behind a filter as it must a needed one.
    filtered = [image.string(value) for tag, value in image.entries if tag == tags.FILTER]
    fault, relocations, export_hashes = _read_as_the_loader(image)
    tls = next((segment for segment in image.segments if segment.p_type == "PT_TLS"), None)
    calls_dlopen = any(symbol.name in _OPENERS for symbol in imports)
    notable = list(symbols.exports(image, "Py", "DsoHandle"))
    of_cuda = (at for name in (".nv_fatbin", "__nv_relfatbin") for at in image.sections_named(name))
    flags, flags_1 = image.values.get(tags.FLAGS, 0), image.values.get(tags.FLAGS_1, 0)
    return replace(
        file,
        calls_dlopen=calls_dlopen,
        x86_64_level=machine.x86_64_level(image),
        interpreter=machine.interpreter(image),
        refuses_dlopen=bool(flags_1 & _NO_DLOPEN),
        skips_system_folders=bool(flags_1 & _NO_DEFAULT_FOLDERS),
        binds_now=bool(flags & _BIND_NOW or flags_1 & _NOW),
        page_size=machine.page_size(image),
        fault=fault,
        linkage=replace(image.linkage, needed=(*image.linkage.needed, *filtered)),
        versions=versions,
        weak_versions=tuple(image.string(v.name) for v in needs if v.flags & _WEAK_VERSION),
        defined_versions=tuple(sorted(map(image.string, image.version_definitions))),
        has_version_table=bool(needs or image.version_definitions),
        bound_imports=bound,
        export_hashes=export_hashes,
        free_imports=sorted(s.name for s in imports if not (s.library or s.is_weak)),
        python_exports=sorted(filter(is_python_symbol, notable)),
        opens=sorted(set(_named_libraries(image, notable))) if calls_dlopen else [],
        gpu=gpu_code.read(image.stream, of_cuda, image.sections_named(".hip_fatbin")),
        executable_stack=machine.needs_executable_stack(image),
        text_relocations=machine.has_text_relocations(image),
        tls_size=tls.p_memsz if tls else 0,
        tls_alignment=tls.p_align if tls else 0,
        has_static_tls=relocations.has_static_tls,
        static_tls_imports=tuple(relocations.static_tls_imports),
    )


def _read_as_the_loader(image: Image) -> tuple[str, Relocations, bytes]:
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


def _named_libraries(image: Image, exports: list[str]) -> Iterator[str]:
    for found in filter(None, map(_TSL_LOADER.search, exports)):
        yield f"lib{_TSL_NAMES.get(found[1], found[1].lower())}.so"
    for extent in image.sections_named(".rodata"):
        for at in image.find(extent, b".so\0", b".so."):
            start = max(at - _AROUND_A_NAME, extent.start)
            text = image.read(start, min(at + _AROUND_A_NAME, extent.stop) - start)
            for name in _LIBRARY_NAME.finditer(text):
                if start + name.end(1) == at + len(".so"):
                    yield name[0][:-1].decode()
