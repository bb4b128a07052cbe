"""The names of GPU architectures: sm_90a for machine code, compute_120 for PTX, and gfx942."""

import re
from typing import NamedTuple

from mlwheel.base.errors import InputError

_AMD = "gfx[0-9a-f]+"


class Nvidia(NamedTuple):
    kind: str
    """sm or compute."""
    digits: str
    suffix: str
    """a for code that runs on that GPU alone, f for its family, or nothing."""

    def __str__(self) -> str:
        return f"{self.kind}_{self.digits}{self.suffix}"


def parse_nvidia(text: str) -> Nvidia | None:
    """A compute capability such as 8.6 stands for its machine code."""
    name = re.sub(r"^(\d+)\.(\d)(?!\d)", r"sm_\1\2", text)
    found = re.fullmatch(r"(sm|compute)_(\d+)([af]?)", name)
    return Nvidia(*found.groups()) if found else None


def check_architecture(text: str) -> str:
    """Only the spelling that compiled code has."""
    nvidia = parse_nvidia(text)
    if not (str(nvidia) == text if nvidia else re.fullmatch(rf"{_AMD}(-\d+)?(-generic)?", text)):
        raise InputError(f"{text!r} is not a GPU architecture such as sm_90, compute_120 or gfx942")
    return text


def check_amd_targets(text: str) -> str:
    """A compiler's list, in which each may have features, as gfx90a:xnack- has."""
    for name in text.split(",") if text else []:
        if not re.fullmatch(rf"{_AMD}[\w:+-]*", name):
            raise InputError(f"{name!r} is not an AMD GPU such as gfx942")
    return text


def amd_architecture_in(target: str) -> str:
    """gfx90a for hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-, and nothing for a CPU."""
    _, gfx, rest = target.partition("gfx")
    return gfx + rest.partition(":")[0]


def is_amd(name: str) -> bool:
    return name.startswith("gfx")


def satisfying(name: str) -> set[str]:
    """Code for sm_90a or sm_100f runs on the GPU that sm_90 or sm_100 stands for."""
    return {name} if is_amd(name) else {name, f"{name}a", f"{name}f"}


def numeric_order(name: str) -> tuple[str, int, str]:
    nvidia = parse_nvidia(name)
    return (nvidia.kind, len(nvidia.digits), name) if nvidia else ("", len(name), name)
