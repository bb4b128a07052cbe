"""Reads parts of a file, within bounds."""

import os
import struct
from collections.abc import Iterator
from typing import IO, Any

from mlwheel.base.errors import InputError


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
