"""Static archives, and what a linker sees of the object files in them."""

import mmap
import struct
from collections.abc import Iterator
from typing import NamedTuple

MAGIC = b"!<arch>\n"
_HEADER = struct.Struct("16s32x10s2x")
# In BSD's form, a long name stands before the member's content.
_LONG_NAME = b"#1/"


class Definition(NamedTuple):
    is_data: bool
    can_be_exported: bool
    is_inline: bool = False
    """Every object file that uses it defines it, and the linker keeps one."""


class ObjectFile(NamedTuple):
    """Its external symbols, as C would name them."""

    defined: dict[str, Definition]
    undefined: list[str]


def members(content: bytes | mmap.mmap) -> Iterator[range]:
    """Nothing for a file that is not an archive."""
    at = len(MAGIC) if content[: len(MAGIC)] == MAGIC else len(content)
    while (start := at + _HEADER.size) <= len(content):
        name, size = _HEADER.unpack_from(content, at)
        at = start + max(int(size), 0)
        yield range(start + (int(name[3:]) if name.startswith(_LONG_NAME) else 0), at)
        at += at % 2
