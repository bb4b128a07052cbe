"""Asks NVIDIA's own tool what GPU code a file has."""

import re
import sys
from pathlib import Path

from tests.support.process import run

(_PROGRAM,) = {
    p.resolve() for entry in sys.path for p in Path(entry).glob("nvidia/*/bin/cuobjdump")
}


def architectures(path):
    listed = run(_PROGRAM, "--list-elf", "--list-ptx", path, check=False).stdout
    kinds = {"cubin": "sm", "ptx": "compute"}
    return {f"{kinds[kind]}_{n}" for n, kind in re.findall(r"\.sm_(\w+)\.(cubin|ptx)", listed)}


def kernels(path):
    """The mangled names, on one line."""
    return " ".join(re.findall(r"STO_ENTRY +(\S+)", run(_PROGRAM, "-symbols", path).stdout))
