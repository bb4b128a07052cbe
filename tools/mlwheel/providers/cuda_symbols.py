"""Which release of an NVIDIA package first has a symbol, since a SONAME names only the major."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from packaging.version import Version


def first_release(library: str, symbols: Iterable[str]) -> tuple[Version, str] | None:
    """The oldest that has them all, and the symbol that decides. None if the major's first does."""
    added = _table().get(library, {})
    return max(((added[name], name) for name in symbols if name in added), default=None)


def is_known(library: str, version: str) -> bool:
    """Whether the table reaches that release."""
    return library in _table() and Version(version) <= _table()[library][""]


@cache
def _table() -> dict[str, dict[str, Version]]:
    """For each library, each later symbol's first release. "" has the last release read."""
    table: dict[str, dict[str, Version]] = {}
    text = Path(__file__).with_name("cuda_symbols.txt").read_text()
    for block in text.split("\n\n")[1:]:
        library, version, *symbols = block.split()
        table.setdefault(library, {}).update(dict.fromkeys(["", *symbols], Version(version)))
    return table
