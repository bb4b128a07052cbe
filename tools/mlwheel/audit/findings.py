"""What a check gives back."""

import shlex
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Literal

from mlwheel.base.advice import advice
from mlwheel.base.text import without_credentials

Severity = Literal["error", "warning"]


class Check(StrEnum):
    """The names are stable, since waivers hold them."""

    ARCHIVE = "archive"
    PLATFORM_TAG = "platform-tag"
    PYTHON_ABI = "python-abi"
    NEEDED = "needed"
    SIBLING_REQUIREMENT = "sibling-requirement"
    DLOPEN = "dlopen"
    SEARCH_PATH = "search-path"
    EXECUTABLE_STACK = "executable-stack"
    TEXT_RELOCATIONS = "text-relocations"
    LIBPYTHON = "libpython"
    UNDEFINED_SYMBOLS = "undefined-symbols"
    STABLE_ABI = "stable-abi"
    EXPORTS = "exports"
    IMPORTS = "imports"
    LOADING = "loading"
    SIGNATURE = "signature"
    GPU_ARCHITECTURES = "gpu-architectures"
    VARIANT = "variant"
    PYPI = "pypi"
    SIZE = "size"
    UNUSED_WAIVER = "unused-waiver"


@dataclass(frozen=True)
class Finding:
    check: Check
    file: str
    """A path in the wheel, or the wheel's own name."""
    message: str
    """The cause, and then the fix."""
    about: str = ""
    """The library, symbol or entry, by which a waiver can pick it from others in the file."""
    severity: Severity = "error"
    symbol: str = field(default="", compare=False)
    """Another spelling of `about`, such as the mangled one, which a waiver may name instead."""

    def to_json(self) -> dict[str, str]:
        return {key: value for key, value in asdict(self).items() if key != "symbol"}

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", without_credentials(self.message))


def how_to_declare(library: str) -> str:
    option = f"pass --provided {shlex.quote(library)}"
    return advice(command=option, rule=f'set `provided = ["{library}"]`')
