"""Evaluates our .bzl files as Python, to collect their rules, attributes and documentation.

Bazel's own extractor needs a bzl_library for every loaded file, and the releases of rules_cc and
rules_python that we support do not agree on those.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

_UNDOCUMENTED = "Label aspect config_common json platform_common transition visibility"


@dataclass(frozen=True)
class Attribute:
    kind: str
    doc: str
    default: object
    is_mandatory: bool


@dataclass(frozen=True, eq=False)
class Definition:
    """A rule, a provider, a module extension or one of its tags."""

    doc: str
    attributes: dict[str, Attribute] = field(default_factory=dict)
    members: dict[str, Any] = field(default_factory=dict)
    """An extension's tags, or a provider's fields."""


class _Anything:
    """Stands in for whatever has no part in the documentation."""

    def __call__(self, *_: object, **__: object) -> "_Anything":
        return self

    __getattr__ = __add__ = __radd__ = __or__ = __ror__ = __call__

    def __iter__(self) -> Iterator[object]:
        return iter(())


class _Attr:
    def __getattr__(self, kind: str) -> Callable[..., Attribute]:
        return lambda doc="", default=None, mandatory=False, **_: Attribute(
            kind, doc, default, mandatory
        )


def _define(*_: object, doc: str = "", **given: Any) -> Definition:
    members = given.get("tag_classes") or given.get("fields")
    return Definition(doc, given.get("attrs", {}), members if isinstance(members, dict) else {})


@cache
def evaluate(root: Path, path: Path) -> dict[str, Any]:
    names: dict[str, Any] = dict.fromkeys(_UNDOCUMENTED.split(), _Anything())
    for name in ("module_extension", "provider", "repository_rule", "rule", "tag_class"):
        names[name] = _define

    def load(label: str, *plain: str, **renamed: str) -> None:
        package, _, name = label.partition(":")
        folder = root / package.removeprefix("//") if package else path.parent
        loaded = None if label.startswith("@") else evaluate(root, folder / name)
        for ours, theirs in (dict(zip(plain, plain, strict=True)) | renamed).items():
            names[ours] = _Anything() if loaded is None else loaded[theirs]

    names |= {"attr": _Attr(), "load": load, "struct": SimpleNamespace}
    exec(compile(path.read_text(encoding="utf-8"), path, "exec"), names)
    return names


def rules_of(macro: Any) -> Iterator[Definition]:
    """The rules that a macro names, itself or through other functions."""
    for value in map(macro.__globals__.get, macro.__code__.co_names):
        if isinstance(value, Definition):
            yield value
        elif callable(value) and hasattr(type(value), "__code__") and value is not macro:
            yield from rules_of(value)
