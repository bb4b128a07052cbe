"""`[tool.mlwheel]`, under what the frontend's `-C` options say."""

import shlex
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlwheel.base.errors import InputError, refusing

Given = Mapping[str, str | list[str]] | None

_KEYS = ("target", "bazel", "bazel-args", "torch")
# tools/repo/project.py reads these, so `-C` cannot set them.
_SDIST_KEYS = ("sdist-include", "sdist-exclude")
_TORCHES = ("installed", "pinned")


@dataclass(frozen=True)
class Settings:
    target: str
    bazel: str
    bazel_args: list[str]
    takes_installed_torch: bool
    project: Mapping[str, Any]
    """The `[project]` table."""

    @classmethod
    def read(cls, given: Given) -> "Settings":
        with refusing("pyproject.toml is not valid TOML: {error}", ValueError):
            document = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8-sig"))
        table = _table(_table(document, "tool"), "mlwheel")
        if unknown := sorted(set(table) - {*_KEYS, *_SDIST_KEYS}):
            known = ", ".join(_KEYS + _SDIST_KEYS)
            raise InputError(f"[tool.mlwheel] has `{unknown[0]}`. Its keys are: {known}")
        # Options for other packages' backends come here too.
        options = {key.replace("_", "-"): value for key, value in (given or {}).items()}
        values = table | options
        if not (target := _text(values, "target")):
            raise InputError(
                'pyproject.toml names no wheel. Add [tool.mlwheel] with target = "//:wheel"'
            )
        if (torch := _text(values, "torch") or _TORCHES[0]) not in _TORCHES:
            raise InputError(f"`torch` is {torch!r}. Use one of: {', '.join(_TORCHES)}")
        return cls(
            target=target,
            bazel=_text(values, "bazel"),
            bazel_args=_words(values.get("bazel-args", [])),
            takes_installed_torch=torch == "installed",
            project=_table(document, "project"),
        )


def _table(outer: Mapping[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(table := outer.get(key, {}), dict):
        raise InputError(f"`{key}` in pyproject.toml must be a table, with one pair of [ ]")
    return table


def _text(values: Mapping[str, object], key: str) -> str:
    if not isinstance(value := values.get(key, ""), str):
        raise InputError(f"`{key}` is {value!r}. Give one string")
    return value.strip()


def _words(value: Any) -> list[str]:
    reason = f"`bazel-args` is {value!r}. Give options, quoted as for a shell"
    with refusing(reason, AttributeError, TypeError, ValueError):
        return shlex.split(" ".join(value) if isinstance(value, list) else value)
