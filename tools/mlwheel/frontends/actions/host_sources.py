"""Copies a generated folder of sources without its GPU code."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.frontends.actions.gpu_sources import files_with_gpu_code


@dataclass(frozen=True)
class HostSourcesRequest:
    folder: Path
    output: Path
    problem: str
    """Why GPU code cannot be compiled, if so."""
    suffixes: tuple[str, ...]


def run(request: HostSourcesRequest) -> None:
    if request.problem and (found := files_with_gpu_code(request.folder, request.suffixes)):
        raise InputError(f"`srcs` has {found[0]}. {request.problem.removesuffix('.')}")
    ignored = shutil.ignore_patterns("*.cuh", *(f"*.{suffix}" for suffix in request.suffixes))
    shutil.copytree(request.folder, request.output, ignore=ignored, dirs_exist_ok=True)
