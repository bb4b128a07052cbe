"""Spells out the globs of `exports`, as a .def file for Windows or a list of symbols for macOS."""

from dataclasses import dataclass
from pathlib import Path

from mlwheel.audit.checks.exports import unlisted
from mlwheel.audit.names import listed
from mlwheel.base.errors import InputError
from mlwheel.frontends.actions.archives import Archive, taken
from mlwheel.native.systems import MACOS, System

# An import library numbers them in 16 bits.
_MOST_IN_A_DLL = 0xFFFF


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
    names = sorted(candidates.keys() - set(unlisted(candidates, request.patterns)))
    # As a linker for Linux does.
    if missing := [text for text in request.patterns if text.isidentifier() and text not in names]:
        raise InputError(
            f"{request.name} is to export {listed(missing)}, which its code does not define, "
            'or hides. Declare a C++ function extern "C", or change `exports`'
        )
    if request.system is MACOS:
        lines = [f"_{name}" for name in names]
    elif len(names) > _MOST_IN_A_DLL:
        raise InputError(
            f"{request.name} would export {len(names):,} symbols, and a DLL can have "
            f"{_MOST_IN_A_DLL:,}. List fewer in `exports`"
        )
    else:
        lines = ["EXPORTS"] if request.entry_point else [f'LIBRARY "{request.name}"', "EXPORTS"]
        lines += (f'"{name}" DATA' if candidates[name].is_data else f'"{name}"' for name in names)
    request.output.write_text("".join(f"{line}\n" for line in lines), errors="surrogateescape")
