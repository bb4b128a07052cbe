"""Asks NVIDIA's own tool what GPU code a file has."""

import re
import sys
from pathlib import Path

from tests.support.process import run

(PROGRAM,) = {p.resolve() for entry in sys.path for p in Path(entry).glob("nvidia/*/bin/cuobjdump")}


def architectures(path, *options):
    listed = run(PROGRAM, *options, "--list-elf", "--list-ptx", path, check=False).stdout
    kinds = {"cubin": "sm", "ptx": "compute"}
    return {f"{kinds[kind]}_{n}" for n, kind in re.findall(r"\.sm_(\w+)\.(cubin|ptx)", listed)}


def kernels(path):
    """The mangled names, on one line."""
    return " ".join(re.findall(r"STO_ENTRY +(\S+)", run(PROGRAM, "-symbols", path).stdout))


def cubins(path, folder):
    """Each architecture's machine code, for a file with one source, without its folder's hash."""
    folder.mkdir()
    run(PROGRAM, "--extract-elf", "all", path, cwd=folder)
    return {
        file.suffixes[-2][1:]: re.sub(rb"(_INTERNAL_|_GLOBAL__N__)\w{8}", rb"\1", file.read_bytes())
        for file in folder.iterdir()
    }
