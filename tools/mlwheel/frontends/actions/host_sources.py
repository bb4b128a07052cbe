"""Gives `cc_library` the sources of a generated folder, without its GPU code."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.frontends.actions.gpu_sources import files_with

_PREPROCESSED = ("C", "S", "c", "c++", "cc", "cpp", "cxx")
_ASSEMBLED = ("asm", "s")


@dataclass(frozen=True)
class HostSourcesRequest:
    folder: Path
    output: Path
    problem: str
    """Why GPU code cannot be compiled, if so."""
    suffixes: tuple[str, ...]


def run(request: HostSourcesRequest) -> None:
    if request.problem and (found := files_with(request.folder, request.suffixes)):
        raise InputError(f"`srcs` has {found[0]}. {request.problem.removesuffix('.')}")
    for source in files_with(request.folder, _PREPROCESSED + _ASSEMBLED):
        target = request.output / source.relative_to(request.folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.suffix[1:] in _ASSEMBLED:
            shutil.copyfile(source, target)
        else:
            # Unlike a copy, this still finds the headers beside the source.
            target.write_text(f'#include "{source}"\n')
