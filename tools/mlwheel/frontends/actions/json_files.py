"""Reads and writes the frozen dataclasses that pass from rule to action, and between actions."""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

_T = TypeVar("_T")


def load(kind: type[_T], path: Path) -> _T:
    """A key that is unknown, or missing without a default, is a bug in the rules and raises."""
    return cast(_T, _parser(cast(Any, kind))(json.loads(path.read_bytes())))


def save(value: object, path: Path, *, sort_keys: bool = False) -> None:
    path.write_text(json.dumps(value, default=_fields_of, sort_keys=sort_keys))


@cache
def _parser(hint: Any) -> Callable[[Any], Any]:
    if hasattr(hint, "from_json"):
        return lambda value: hint.from_json(value)
    if isinstance(hint, type) and is_dataclass(hint):
        parsers = {name: _parser(inner) for name, inner in get_type_hints(hint).items()}
        return lambda value: hint(**{name: parsers[name](item) for name, item in value.items()})
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        parse = _parser(arguments[0])
        # Starlark writes "" for a path or a choice that is not set.
        absent = [None] if arguments[0] is str else [None, ""]
        return lambda value: None if value in absent else parse(value)
    if origin in (dict, Mapping):
        parse = _parser(arguments[1])
        # Where the order matters, it writes a list of pairs.
        return lambda value: {key: parse(item) for key, item in dict(value).items()}
    if origin is tuple and ... not in arguments:
        return lambda value: tuple(_parser(h)(v) for h, v in zip(arguments, value, strict=True))
    if origin in (list, tuple):
        parse = _parser(arguments[0])
        return lambda value: origin(map(parse, value))
    return Path if hint is Path else lambda value: value


def _fields_of(value: Any) -> Any:
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "to_json"):
        return value.to_json()
    return {field.name: getattr(value, field.name) for field in fields(value)}
