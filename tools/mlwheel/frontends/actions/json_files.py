"""Reads and writes the frozen dataclasses that pass from rule to action, and between actions."""

import json
from pathlib import Path
from typing import TypeVar

import msgspec

_T = TypeVar("_T")


def load(kind: type[_T], path: Path) -> _T:
    # msgspec's own JSON refuses a name from a binary that is not UTF-8.
    return convert(kind, json.loads(path.read_bytes()))


def convert(kind: type[_T], value: object) -> _T:
    return msgspec.convert(value, kind, dec_hook=_custom)


def _custom(kind: type, text: str) -> object:
    if kind is Path:
        return Path(text)
    # Imported here, since each compilation of a .cu file starts a Python that needs none.
    from mlwheel.systems import SYSTEMS

    return SYSTEMS[text]


def save(value: object, path: Path, *, sort_keys: bool = False) -> None:
    path.write_text(json.dumps(msgspec.to_builtins(value, enc_hook=str), sort_keys=sort_keys))
