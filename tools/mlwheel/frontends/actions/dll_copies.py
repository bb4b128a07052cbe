"""Refuses a link for Windows that would copy an object file which one of its DLLs offers.

An import library defines a DLL's functions, and its variables only for code that says dllimport.
Other code gets a second variable from the static library, without a word from the linker.
"""

from dataclasses import dataclass
from pathlib import Path

from mlwheel.base.errors import InputError, blame
from mlwheel.base.text import as_warnings
from mlwheel.formats import pe
from mlwheel.formats.symbol_names import demangled
from mlwheel.frontends.actions.archives import Archive, taken
from mlwheel.systems import SYSTEMS


@dataclass(frozen=True)
class DllCopiesRequest:
    archives: tuple[Archive, ...]
    dlls: tuple[Path, ...]
    entry_point: str
    output: Path
    shared: tuple[Path, ...]
    """Those of the archives that also went into a DLL."""


def run(request: DllCopiesRequest) -> str:
    exporters: dict[str, Path] = {}
    for dll in request.dlls:
        with dll.open("rb") as file, blame(dll):
            exporters |= dict.fromkeys(pe.exports(file), dll)
    try:
        objects = taken(
            SYSTEMS["windows"], request.archives, request.entry_point, in_dlls=exporters
        )
    except InputError as error:
        request.output.touch()
        return as_warnings([f"nothing checks for second copies of a DLL's variables. {error}"])
    for one in (one for one in objects if one.reason and one.archive.path in request.shared):
        own = {name: found for name, found in one.symbols.defined.items() if not found.is_inline}
        offered = [name for name in (one.reason, *own) if name in exporters]
        variables = [name for name in (one.reason, *own) if one.symbols.defined[name].is_data]
        if offered and variables:
            library, dll = one.archive.label, exporters[offered[0]]
            raise InputError(
                f"there would be two of {demangled(variables[0])}, from {library}: one here, and "
                f"one in {dll.name}. Windows shares a DLL's variable only with code that declares "
                "it __declspec(dllimport), and never a thread-local one. Reach it through an "
                f"exported function, or if two are harmless, list {library} in `private_copies`"
            )
    request.output.touch()
    return ""
