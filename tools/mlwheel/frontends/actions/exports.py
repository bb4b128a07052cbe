"""Finds an entry point, or an entry of `exports`, for which a linked file has no symbol."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mlwheel.base.errors import InputError, blame
from mlwheel.formats.symbol_names import is_matched
from mlwheel.systems import System


@dataclass(frozen=True)
class ExportsRequest:
    advice: str
    entry_point: str
    globs: Mapping[str, tuple[str, ...]]
    """Each entry, with the globs that it stands for."""
    linked: Path
    output: Path
    system: System


def run(request: ExportsRequest) -> None:
    with request.linked.open("rb") as file, blame(request.linked.name):
        symbols = list(request.system.exports(file))
        if request.entry_point and request.entry_point not in symbols:
            raise InputError(
                f"no source defines {request.entry_point}, which Python calls to import it. "
                f"{request.advice}If the source gives the module another name, set `module_name`"
            )
        for entry, globs in request.globs.items():
            if not any(is_matched(symbol, globs) for symbol in symbols):
                raise InputError(
                    f"`exports` has {entry!r}, and it exports no such symbol. Correct or remove "
                    "that entry. In an extension, the source must also mark the symbol visible"
                )
    request.output.touch()
