"""Tells code for a CPU from any other file, by its first bytes."""

from typing import Literal

_HEAD_SIZE = 20
_MAGIC = b"\x7fELF"
_LOADABLE = {"ET_EXEC": 2, "ET_DYN": 3}.values()
# Kernels for these are ELF files too, but a driver loads them: to a wheel they are data.
_ACCELERATORS = {"EM_QDSP6": 164, "EM_CUDA": 190, "EM_AMDGPU": 224, "EM_BPF": 247}.values()


def is_loadable(head: bytes) -> bool:
    """Whether a file that starts so is an executable or a shared library.

    One that is cut off within its header counts, so that reading it reports the damage.
    """
    if not head.startswith(_MAGIC):
        return False
    if len(head) < _HEAD_SIZE:
        return True
    order: Literal["big", "little"] = "big" if head[5] == 2 else "little"
    kind, machine = int.from_bytes(head[16:18], order), int.from_bytes(head[18:20], order)
    return kind in _LOADABLE and machine not in _ACCELERATORS
