"""Finds Python's entry points in the tree of exported names, which is what dyld searches."""

from collections.abc import Iterator

from mlwheel.base import limits
from mlwheel.base.errors import InputError
from mlwheel.formats.binary import ENTRY_POINTS, Region

_STARTS = tuple(f"_{name}".encode() for name in ENTRY_POINTS)
_LONGEST_NAME = 1024


def entry_points(file: Region, offset: int, size: int) -> Iterator[str]:
    limits.NAMES_SIZE.check(size)
    tree = file.read(offset, size)
    pending, visited = [(b"", 0)] if tree else [], 0
    try:
        while pending:
            limits.DYNAMIC_ENTRIES.check(visited := visited + 1)
            name, at = pending.pop()
            own_size, at = _number(tree, at)
            if own_size and name.startswith(_STARTS):
                yield name[1:].decode(errors="surrogateescape")
            children, at = tree[at + own_size], at + own_size + 1
            for _ in range(children):
                end = tree.index(0, at)
                longer = name + tree[at : min(end, at + _LONGEST_NAME)]
                child, at = _number(tree, end + 1)
                is_on_the_way = any(longer[: len(s)] == s[: len(longer)] for s in _STARTS)
                if is_on_the_way and len(longer) < _LONGEST_NAME:
                    pending.append((longer, child))
    except (IndexError, ValueError):
        raise InputError("its table of exports is damaged") from None


def _number(tree: bytes, at: int) -> tuple[int, int]:
    """A ULEB128, and where it ends."""
    value = 0
    for index in range(10):
        value |= (tree[at + index] & 0x7F) << 7 * index
        if tree[at + index] < 0x80:
            return value, at + index + 1
    raise ValueError
