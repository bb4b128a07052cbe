"""What the checks are given, and what they give back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from mlwheel.audit.facts import Facts
from mlwheel.audit.variants import Unresolved
from mlwheel.native.layout import Layout
from mlwheel.text import without_credentials
from mlwheel.wheel import Wheel

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Options:
    layouts: tuple[Layout, ...] = ()
    provided: tuple[str, ...] = ()
    """Globs for libraries that something outside the wheel has loaded or installed."""
    providers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each release, the folders with the libraries that its ABI variants need."""
    gpu_architectures: tuple[str, ...] = ()
    pypi: bool = False
    size_budget_mib: int = 0
    waivers: Mapping[str, str] = field(default_factory=dict)
    absolute_paths: Severity = "warning"


@dataclass(frozen=True)
class Native:
    """Of a file that the rules built, more is known than its content says."""

    facts: Facts
    unlisted_exports: list[str] = field(default_factory=list)
    entry_point: str = ""
    unresolved: Unresolved | None = None


@dataclass(frozen=True)
class Subject:
    wheel: Wheel
    natives: Mapping[str, Native]
    options: Options


@dataclass(frozen=True)
class Finding:
    check: str
    file: str
    """A path in the wheel, or the wheel's own name."""
    message: str
    """The cause, and then the fix."""
    about: str = ""
    """The library, symbol or entry, by which a waiver can pick it from others in the file."""
    severity: Severity = "error"

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", without_credentials(self.message))
