"""What the `pe` and `macho` packages tell of a file, and how both read one."""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, Literal

from mlwheel.base.errors import InputError
from mlwheel.formats.linkage import Linkage

# How the functions that make a file a Python module start.
ENTRY_POINTS = ("PyInit", "PyModExport")


@dataclass(frozen=True)
class Binary:
    """The code for one CPU. A universal Mach-O file has several."""

    cpu: str
    is_program: bool
    linkage: Linkage
    optional: frozenset[str]
    """The needed libraries that it loads without: delay-loaded or weak ones."""
    entry_points: tuple[str, ...]
    signature: Literal["", "ad hoc", "real"]
    has_stale_signature: bool
    system: str
    oldest_version: tuple[int, int] = (0, 0)


class Region:
    """A part of a file. A read beyond it is an InputError."""

    def __init__(self, stream: IO[bytes], extent: range | None = None) -> None:
        self.stream = stream
        self.extent = range(stream.seek(0, os.SEEK_END)) if extent is None else extent

    def part(self, offset: int, size: int) -> range:
        """As offsets in the whole file."""
        if min(offset, size) < 0 or offset + size > len(self.extent):
            raise InputError("it is truncated, or its headers point beyond its end")
        return self.extent[offset : offset + size]

    def read(self, offset: int, size: int) -> bytes:
        self.stream.seek(self.part(offset, size).start)
        return self.stream.read(size)

    def unpack(self, form: str, offset: int) -> tuple[Any, ...]:
        return struct.unpack(form, self.read(offset, struct.calcsize(form)))

    def blocks(self, start: int, stop: int, size: int = 1 << 20) -> Iterator[bytes]:
        return (self.read(at, min(size, stop - at)) for at in range(start, stop, size))


def aligned(value: int, alignment: int) -> int:
    return -(-value // alignment) * alignment
