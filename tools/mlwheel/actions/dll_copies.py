"""Refuses a link for Windows that would copy an object file which one of its DLLs offers.

An import library defines a DLL's functions, and its variables only for code that says dllimport.
Other code gets a second variable from the static library, without a word from the linker.
"""

from dataclasses import dataclass
from pathlib import Path

from mlwheel import pe
from mlwheel.actions.archives import Archive, taken
from mlwheel.audit.names import demangled
from mlwheel.errors import InputError, blame
from mlwheel.native.systems import WINDOWS


@dataclass(frozen=True)
class DllCopiesRequest:
    archives: tuple[Archive, ...]
    dlls: tuple[Path, ...]
    entry_point: str
    output: Path
    shared: tuple[Path, ...]
    """Those of the archives that also went into a DLL."""


def run(request: DllCopiesRequest) -> None:
    exporters: dict[str, Path] = {}
    for dll in request.dlls:
        with dll.open("rb") as file, blame(dll):
            exporters |= dict.fromkeys(pe.exports(file), dll)
    for one in taken(WINDOWS, request.archives, request.entry_point, exporters):
        if one.reason in exporters and one.archive.path in request.shared:
            library, dll = one.archive.label, exporters[one.reason]
            raise InputError(
                f"there would be two of {demangled(one.reason)}, from {library}: one here, and "
                f"one in {dll.name}. Windows shares a DLL's variable only with code that declares "
                f"it __declspec(dllimport). Do that, or reach it through a function, or if two are "
                f"harmless, list {library} in `private_copies`"
            )
    request.output.touch()
