"""Spells out the globs of `exports`, as a .def file for Windows or a list of symbols for macOS."""

from dataclasses import dataclass
from pathlib import Path

from mlwheel.base.errors import InputError, blame
from mlwheel.base.text import listed
from mlwheel.formats.symbol_names import unmatched
from mlwheel.frontends.actions.archives import Archive, taken
from mlwheel.systems import System


@dataclass(frozen=True)
class ExportListRequest:
    archives: tuple[Archive, ...]
    cpu: str
    entry_point: str
    name: str
    output: Path
    patterns: list[str]
    system: System


def run(request: ExportListRequest) -> None:
    candidates = {
        name: definition
        for one in taken(request.system, request.archives, request.entry_point, cpu=request.cpu)
        for name, definition in one.symbols.defined.items()
        if definition.can_be_exported
    }
    names = sorted(candidates.keys() - set(unmatched(candidates, request.patterns)))
    # As a linker for Linux does.
    if missing := [text for text in request.patterns if text.isidentifier() and text not in names]:
        raise InputError(
            f"{request.name} is to export {listed(missing)}, which its code does not define, "
            'or hides. Declare a C++ function extern "C", or change `exports`'
        )
    library = "" if request.entry_point else request.name
    with blame(request.name):
        lines = request.system.export_list(library, {name: candidates[name] for name in names})
    request.output.write_text("".join(f"{line}\n" for line in lines), errors="surrogateescape")
