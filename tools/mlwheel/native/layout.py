"""Where sibling pip packages keep their libraries. docs/search-paths.md has the file format."""

import json
import posixpath
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mlwheel.errors import InputError, blame
from mlwheel.globs import matches

_BUILT_IN = Path(__file__).parent / "layouts"


@dataclass(frozen=True)
class Layout:
    directories: tuple[str, ...]
    libraries: tuple[str, ...]
    """Globs for the SONAMEs that the directories hold."""

    def holds_any(self, needed: Iterable[str]) -> bool:
        return any(matches(name, self.libraries) for name in needed)


def built_in_names() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.json"))


def load_layout(name_or_path: str) -> Layout:
    path = Path(name_or_path)
    if name_or_path in built_in_names():
        path = _BUILT_IN / f"{name_or_path}.json"
    elif path.suffix != ".json":
        names = ", ".join(built_in_names())
        raise InputError(f"{name_or_path!r} is not a layout: choose {names} or a .json file")
    with blame(path):
        try:
            document = json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError(f"it is not JSON ({error})") from None
        directories = tuple(map(check_directory, _strings(document, "directories")))
        return Layout(directories, _strings(document, "libraries"))


def check_directory(directory: str) -> str:
    if not directory or directory.startswith("/") or set(directory) & set(":$\0"):
        raise InputError(
            f"{directory!r} is not a folder relative to site-packages, such as nvidia/cudnn/lib"
        )
    return posixpath.normpath(directory)


def _strings(document: object, key: str) -> tuple[str, ...]:
    values = document.get(key) if isinstance(document, dict) else None
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise InputError(f'it needs "{key}", a list of strings')
    return tuple(values)
