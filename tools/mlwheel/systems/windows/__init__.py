"""Windows: PE files, and where Python has it look for a DLL.

Since 3.8, an import searches the extension's own folder, Python's, System32 and those given to
`os.add_dll_directory`, and never PATH. A DLL of that name that is already loaded comes first.
"""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from mlwheel.base.errors import InputError
from mlwheel.base.globs import matches
from mlwheel.formats import pe
from mlwheel.formats.ar import Definition
from mlwheel.formats.linkage import Linkage
from mlwheel.formats.pe.objects import read_object
from mlwheel.systems import search_path
from mlwheel.systems.context import SYSTEM, Context, Provider, User
from mlwheel.systems.model import Resolution, System
from mlwheel.systems.walk import Walk
from mlwheel.systems.windows import dll_folders, edits

_CPUS = {"win32": "x86", "win_amd64": "x86_64", "win_arm64": "arm64"}
_WITH_PYTHON = ("api-ms-*", "ext-ms-*", "vcruntime140.dll", "vcruntime140_1.dll", "libpypy*")
_DRIVERS = ("nvcuda.dll", "nvml.dll", "nvcuvid.dll", "opencl.dll", "vulkan-1.dll", "ze_loader.dll")
# Most machines have these, and Python lacks them.
_REDISTRIBUTABLE = (
    *("concrt140.dll", "msvcp140.dll", "msvcp140_?.dll", "msvcp140_atomic_wait.dll"),
    *("msvcp140_codecvt_ids.dll", "vcomp140.dll", "vcruntime140_threads.dll", "mfc140*.dll"),
)
# With any flags, a file's imports are searched for only where those say.
_IN_OWN_FOLDER, _IN_ADDED_FOLDERS = 0x100, 0x400 | 0x1000
# An import library numbers them in 16 bits.
_MOST_EXPORTS = 0xFFFF


class Windows(System):
    name, suffix_word, extension_suffix = "Windows", "win", ".pyd"
    file_type, library_globs = pe.PeFile, ("*.dll", "*.pyd")
    markers = {"os_name": "nt", "platform_system": "Windows", "sys_platform": "win32"}
    machines = {"x86": "x86", "x86_64": "AMD64", "arm64": "ARM64"}
    strip_options, refused_options = ("--strip-all",), (*System.refused_options, "--add-needed")
    searches_the_machine = False

    is_native = staticmethod(pe.is_loadable)
    read = staticmethod(pe.read)
    exports = staticmethod(pe.exports)
    parts = staticmethod(pe.parts)
    read_object = staticmethod(read_object)
    apply = staticmethod(pe.apply_edit)
    bundle = staticmethod(edits.bundle)
    edit = staticmethod(edits.edit)
    with_hook = staticmethod(dll_folders.with_hook)

    def export_list(self, library: str, symbols: Mapping[str, Definition]) -> list[str]:
        if len(symbols) > _MOST_EXPORTS:
            raise InputError(
                f"it would export {len(symbols):,} symbols, and a DLL can have {_MOST_EXPORTS:,}. "
                "List fewer in `exports`"
            )
        lines = [f'"{name}" DATA' if one.is_data else f'"{name}"' for name, one in symbols.items()]
        return [f'LIBRARY "{library}"', "EXPORTS", *lines] if library else ["EXPORTS", *lines]

    def cpus_of(self, tag: str) -> list[str]:
        return [_CPUS[tag]] if tag in _CPUS else []

    def tag_for(self, cpu: str) -> str:
        return next((tag for tag in _CPUS if _CPUS[tag] == cpu), "any")

    def takes_suffix(self, suffix: str, platform: str, cpu: str) -> bool:
        return suffix in platform.split(".")

    def folded(self, path: str) -> str:
        return path.lower()

    def loaded_as(self, need: str, user: User) -> list[str]:
        return [need, posixpath.basename(user.node)]

    def own_folders(self, user: User, context: Context) -> list[str]:
        return [user.origin]

    def searched_folders(
        self, linkage: Linkage, own: tuple[str, ...], inherited: tuple[str, ...], context: Context
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        flags, searched = linkage.search_flags, (*own, *inherited, *context.code.dll_folders)
        if flags:
            near = own[:1] if flags & _IN_OWN_FOLDER else ()
            searched = near + context.code.dll_folders if flags & _IN_ADDED_FOLDERS else near
        return searched, own + inherited

    def resolve(self, user: User, need: str, context: Context) -> Resolution:
        found = super().resolve(user, need, context)
        if found.copies and context.code.opens(need):
            return Resolution(found.provider, found.copies[0])
        return found

    def usable_copies(self, user: User, need: str, context: Context) -> Sequence[str]:
        return () if _is_always_there(need.lower()) else context.copies(need)

    def builtin_provider(self, user: User, need: str, context: Context) -> Provider | None:
        if matches(need.lower(), _REDISTRIBUTABLE):
            return Provider("Visual C++'s redistributable", is_certain=False)
        return SYSTEM if _is_always_there(need.lower()) else None

    def may_find(self, walk: Walk[str], member: str, need: str) -> bool:
        """Another extension may be imported first, or the code may find the DLL or its folder."""
        code, copies = walk.context.code, walk.context.copies(need)
        if not copies:
            return bool(walk.context.providers.always_required) and code.opens(need)
        is_free = not walk.natives[member].linkage.search_flags
        is_added = is_free and any(code.may_add_folder(search_path.folder_of(c)) for c in copies)
        return is_added or need.lower() in walk.in_extensions

    def versions_lacking(self, file: Any, need: str, library: Any) -> list[str]:
        """Code from 14.40 on crashes in an older std::mutex. numpy shows that later gaps work."""
        is_older = (14, 0) < library.linker_version < (14, 40) <= file.linker_version
        is_runtime = matches(re.sub(r"-[0-9a-f]{8,}(?=\.)", "", need.lower()), _REDISTRIBUTABLE)
        return ["14.40"] if is_runtime and is_older else []

    def places(self, user: User, need: str, context: Context) -> Iterator[tuple[Path, bool]]:
        beside = [user.origin] if isinstance(user.node, Path) else []
        return ((Path(folder, need), False) for folder in (*beside, *os.get_exec_path()))

    def is_own_file(self, path: Path) -> bool:
        with path.open("rb") as file:
            return pe.product_name(file) == "Microsoft® Windows® Operating System"


@cache
def _is_always_there(name: str) -> bool:
    if pe.PYTHON_DLL.fullmatch(name) or matches(name, _WITH_PYTHON + _DRIVERS):
        return True
    lines = Path(__file__).with_name("dlls.txt").read_text(encoding="utf-8").splitlines()
    return name.removesuffix(".dll").removesuffix(".drv") in " ".join(lines[1:]).split()


INSTANCE = Windows()
