"""Where sibling pip packages keep their libraries. docs/search-paths.md has the file format."""

import json
import posixpath
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from mlwheel.errors import InputError, blame
from mlwheel.globs import matches

_BUILT_IN = Path(__file__).parent / "layouts"
_KEYS = ("directories", "libraries", "distributions", "namespaces", "preloaded")


@dataclass(frozen=True)
class Package:
    directories: tuple[str, ...]
    libraries: tuple[str, ...]
    """Globs for the SONAMEs that the directories hold."""
    distributions: tuple[str, ...]
    """Globs for the requirements that install it, its own name first."""
    namespaces: tuple[str, ...]
    """The C++ namespaces that no other package defines symbols in."""
    preloaded: bool
    """Whether its users import it first, which loads its libraries without any search path."""


@dataclass(frozen=True)
class Layout:
    name: str
    packages: tuple[Package, ...]

    @property
    def directories(self) -> list[str]:
        return list(dict.fromkeys(d for package in self.packages for d in package.directories))

    def holds_any(self, needed: Iterable[str]) -> bool:
        return any(matches(name, package.libraries) for name in needed for package in self.packages)


def built_in_names() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.json"))


def load_layout(name_or_path: str) -> Layout:
    path = Path(name_or_path)
    if name_or_path in built_in_names():
        path = _BUILT_IN / f"{name_or_path}.json"
    elif path.suffix.lower() != ".json":
        names = ", ".join(built_in_names())
        raise InputError(f"{name_or_path!r} is not a layout: choose {names} or a .json file")
    with blame(path):
        try:
            document = json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError(f"it is not JSON ({error})") from None
        entries = document if isinstance(document, list) else [document]
        return Layout(path.stem, tuple(map(_package, entries)))


def check_directory(directory: str) -> str:
    if not directory or directory.startswith("/") or set(directory) & set(":$\0"):
        raise InputError(
            f"{directory!r} is not a folder relative to site-packages, such as nvidia/cudnn/lib"
        )
    return posixpath.normpath(directory)


def _package(entry: object) -> Package:
    if not (isinstance(entry, dict) and entry.get("directories") and "libraries" in entry):
        raise InputError('each package in it needs "directories" and "libraries"')
    if unknown := entry.keys() - set(_KEYS):
        raise InputError(f"{min(unknown)!r} is none of the keys {', '.join(_KEYS)}")
    if not isinstance(entry.get("preloaded", False), bool):
        raise InputError('"preloaded" must be true or false, without quotes')

    def strings(key: str) -> list[str]:
        values = entry.get(key, [])
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            raise InputError(f'"{key}" must be a list of strings')
        return [value.strip() for value in values]

    return Package(
        directories=tuple(map(check_directory, strings("directories"))),
        libraries=tuple(strings("libraries")),
        distributions=tuple(map(canonicalize_name, strings("distributions"))),
        namespaces=tuple(strings("namespaces")),
        preloaded=entry.get("preloaded") is True,
    )
