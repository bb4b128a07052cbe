"""Copies a static archive without the relocatable machine code that a device link has used."""

import mmap
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mlwheel.formats import gpu_code
from mlwheel.formats.elf import objects


@dataclass(frozen=True)
class PruneRequest:
    archive: Path
    architectures: tuple[str, ...]
    """Those of the device link. Without PTX among them, that of a prebuilt archive is of no use."""
    output: Path


def run(request: PruneRequest) -> None:
    shutil.copyfile(request.archive, request.output)
    if not request.output.stat().st_size:
        return
    keeps_ptx = any(name.startswith("compute") for name in request.architectures)
    pruned = partial(gpu_code.pruned, keeps_ptx=keeps_ptx)
    with request.output.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        for start in objects.objects_in(content):
            objects.shorten_section(content, start, "__nv_relfatbin", pruned)
