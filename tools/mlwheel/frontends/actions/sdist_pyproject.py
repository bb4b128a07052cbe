"""An sdist's pyproject.toml, which must hold wherever the archive is built."""

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from packaging.utils import canonicalize_name

from mlwheel.base.errors import InputError
from mlwheel.wheel.identity import parse_version
from mlwheel.wheel.requirements import parse_requirement

_BACKEND = "mlwheel.backend"


def with_version(text: str, name: str, version: str) -> str:
    """Installers trust a static version, and the rules may have given it a suffix."""
    project = tomllib.loads(text).get("project", {})
    stated = str(project.get("name", name))
    if canonicalize_name(stated) != canonicalize_name(name):
        raise InputError(f"the wheel is {name}, and [project] in pyproject.toml names {stated}")
    old = str(project.get("version", version))
    if str(parse_version(old)) == version:
        return text
    return _edited(text, old, json.dumps(version), "project", {"version": version})


def with_own_backend(text: str, folder: str, own_pyproject: str) -> str:
    """Takes the backend from the archive's copy of the rules, and not from an index or a path."""
    table = tomllib.loads(text)["build-system"]
    ours = [one for one in table.get("requires", []) if _is_ours(one)]
    if not ours or table.get("build-backend") != _BACKEND:
        return text
    needs = tomllib.loads(own_pyproject)["project"]["dependencies"]
    at = table["requires"].index(ours[0])
    requires = [*table["requires"][:at], *needs, *table["requires"][at + 1 :]]
    text = _edited(text, ours[0], json.dumps(needs)[1:-1], "build-system", {"requires": requires})
    path = [f"{folder}/tools"]
    lines = f'"{_BACKEND}"\nbackend-path = {json.dumps(path)}'
    return _edited(text, _BACKEND, lines, "build-system", {"backend-path": path})


def check_portable(text: str) -> None:
    for one in map(parse_requirement, tomllib.loads(text)["build-system"].get("requires", [])):
        if one.url and urlsplit(one.url).scheme.rpartition("+")[2] in ("", "file"):
            raise InputError(
                f"[build-system] requires {one}, a path that the sdist's users lack. "
                "Give a URL that they can reach"
            )


def _is_ours(requirement: str) -> bool:
    return canonicalize_name(parse_requirement(requirement).name) == "mlwheel"


def _edited(text: str, old: str, new: str, table: str, values: Mapping[str, Any]) -> str:
    """Replaces whichever string `old` gives the table those values, and keeps all else as typed."""
    wanted = tomllib.loads(text)
    wanted[table].update(values)
    for found in re.finditer(rf"""(["']){re.escape(old)}\1""", text):
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(edited := text[: found.start()] + new + text[found.end() :]) == wanted:
                return edited
    raise InputError(
        f"pyproject.toml: the sdist needs another `{min(values)}` in [{table}]. "
        f'Write that table under its own heading, and "{old}" as a plain string'
    )
