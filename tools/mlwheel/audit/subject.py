"""What the checks are given, and what they give back."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Literal

from mlwheel.audit.facts import Facts
from mlwheel.audit.variants import Unresolved
from mlwheel.base.globs import matches
from mlwheel.base.text import without_credentials
from mlwheel.native.python_code import PythonCode
from mlwheel.native.siblings import Siblings
from mlwheel.providers.layout import Layout
from mlwheel.wheel import Wheel

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class LeftOut:
    """Where a module comes from that the wheel's dependencies have, and the wheel has not."""

    label: str
    distributions: list[str]


@dataclass(frozen=True)
class CompiledPython:
    """What the build shows of the Python that a file was compiled for."""

    abi: str
    """That of its headers, such as cp313t."""
    floor: int
    """The minor number in its Py_LIMITED_API, or 0 if the build does not define that."""


@dataclass(frozen=True)
class Options:
    layouts: tuple[Layout, ...] = ()
    provided: tuple[str, ...] = ()
    """Globs for libraries that something outside the wheel has loaded or installed."""
    providers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each framework release, the folders with the libraries that its variants need."""
    gpu_architectures: tuple[str, ...] = ()
    compiled_for: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each member that the build has linked CUDA code into, the architectures of that."""
    pythons: Mapping[str, tuple[CompiledPython, ...]] = field(default_factory=dict)
    """For each member that the build compiled with Python's headers."""
    glued_prefix: str = ""
    """An `add_path_prefix` that ends within a word."""
    stable_abi: str = ""
    """The torch release whose stable ABI every file must keep to."""
    pypi: bool = False
    is_from_ml_wheel: bool = False
    """Whether the user's BUILD file gave the metadata and the paths."""
    size_budget_mib: int = 0
    waivers: Mapping[str, str] = field(default_factory=dict)
    absolute_paths: Severity = "warning"
    left_out: Mapping[str, LeftOut] = field(default_factory=dict)


@dataclass(frozen=True)
class Native:
    """Of a file that the rules built, more is known than its content says."""

    facts: Facts
    unlisted_exports: list[str] = field(default_factory=list)
    entry_point: str = ""
    unresolved: Unresolved | None = None
    stable_abi: str = ""
    """The torch release whose stable ABI it must keep to, with all that it loads."""


@dataclass(frozen=True)
class Subject:
    wheel: Wheel
    natives: Mapping[str, Native]
    options: Options

    @cached_property
    def siblings(self) -> Siblings:
        return Siblings(self.wheel.own_metadata, self.options.layouts)

    def is_provided(self, library: str) -> bool:
        return matches(library, self.options.provided) or matches(library, self.siblings.provided)

    @cached_property
    def code(self) -> PythonCode:
        return PythonCode(self.wheel.files.values())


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
    symbol: str = field(default="", compare=False)
    """The mangled form of `about`, which a waiver may name instead."""

    def to_json(self) -> dict[str, str]:
        return {key: value for key, value in asdict(self).items() if key != "symbol"}

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", without_credentials(self.message))
