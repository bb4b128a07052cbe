"""Where Windows finds a DLL for Python.

Since 3.8, an import searches the extension's own folder, Python's, System32 and those given to
`os.add_dll_directory`, and never PATH. A DLL of that name that is already loaded comes first.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from mlwheel.base.globs import matches
from mlwheel.native import search_path
from mlwheel.native.python_code import PythonCode
from mlwheel.native.systems import Shipped, merged

# The version, as in 311, 3 or 313t, and the mark of a debug build.
PYTHON_DLL = re.compile(r"python(3\d*t?)(_d)?\.dll", re.IGNORECASE)
_WITH_PYTHON = ("api-ms-*", "ext-ms-*", "vcruntime140.dll", "vcruntime140_1.dll", "libpypy*")
_DRIVERS = ("nvcuda.dll", "nvml.dll", "nvcuvid.dll", "opencl.dll", "vulkan-1.dll", "ze_loader.dll")
_REDISTRIBUTABLE = (
    *("concrt140.dll", "msvcp140.dll", "msvcp140_?.dll", "msvcp140_atomic_wait.dll"),
    *("msvcp140_codecvt_ids.dll", "vcomp140.dll", "vcruntime140_threads.dll"),
)


def is_always_there(name: str) -> bool:
    name = name.lower()
    is_of_windows = name.removesuffix(".dll").removesuffix(".drv") in _system_dlls()
    return (
        is_of_windows or bool(PYTHON_DLL.fullmatch(name)) or matches(name, _WITH_PYTHON + _DRIVERS)
    )


def is_redistributable(name: str) -> bool:
    """Whether it is a part of Visual C++'s runtime, which most machines have and Python lacks."""
    return matches(name.lower(), _REDISTRIBUTABLE)


def unreached(shipped: Shipped, code: PythonCode) -> Iterator[tuple[str, str]]:
    """Each file that needs a DLL of the wheel which nothing leads Windows to, with its name."""
    of_extensions = set(map(search_path.folder_of, shipped.extensions))
    for member, binaries in shipped.files.items():
        searched = {search_path.folder_of(member)}
        if member not in shipped.extensions:
            searched |= of_extensions
        for name in merged(binaries).needed:
            folders = set(map(search_path.folder_of, shipped.copies(name)))
            is_reached = (
                folders & searched or any(map(code.adds_folder, folders)) or code.opens(name)
            )
            if folders and not (is_reached or is_always_there(name)):
                yield member, name


@cache
def _system_dlls() -> frozenset[str]:
    lines = Path(__file__).with_name("windows_dlls.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(" ".join(lines[1:]).split())
