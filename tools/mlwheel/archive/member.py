"""A member of an archive, and where its stored bytes lie."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from mlwheel.errors import InputError

# The zip format gives a name's length 16 bits.
_LONGEST_NAME = 0xFFFF
_UNSAFE_LETTER = re.compile(r"[\\\x00-\x1f\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Span:
    """A range of an open file. Reading it moves no file position, so threads can share a file."""

    descriptor: int
    offset: int
    size: int

    def blocks(self, block_size: int = 1 << 20) -> Iterator[bytes]:
        position, end = self.offset, self.offset + self.size
        while position < end:
            block = os.pread(self.descriptor, min(block_size, end - position), position)
            if not block:
                raise InputError("the file is truncated")
            position += len(block)
            yield block

    @property
    def spans(self) -> tuple["Span", ...]:
        return (self,)

    def part(self, start: int, size: int) -> "Span":
        return Span(self.descriptor, self.offset + start, size)


@dataclass(frozen=True, slots=True)
class Chain:
    """Several ranges, read as one."""

    spans: tuple[Span, ...]

    @property
    def size(self) -> int:
        return sum(span.size for span in self.spans)

    def blocks(self, block_size: int = 1 << 20) -> Iterator[bytes]:
        for span in self.spans:
            yield from span.blocks(block_size)

    def part(self, start: int, size: int) -> "Chain":
        parts = []
        for span in self.spans:
            first, stop = max(start, 0), min(start + size, span.size)
            if first < stop:
                parts.append(span.part(first, stop - first))
            start -= span.size
        return Chain(tuple(parts))


Stored = Span | Chain


def appended(spool: IO[bytes], blocks: Iterable[bytes]) -> Span:
    start = spool.tell()
    spool.writelines(blocks)
    spool.flush()
    return Span(spool.fileno(), start, spool.tell() - start)


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    executable: bool
    deflated: bool
    crc: int
    size: int
    stored: Stored


def check_name(name: str) -> None:
    """Refuses a name that an installer could write outside its folder, or could not write."""
    # One pattern for all of this took a tenth of a retag.
    steps = f"/{name}/"
    if (
        "//" in steps
        or "/./" in steps
        or "/../" in steps
        or name[1:3] == ":/"
        or _UNSAFE_LETTER.search(name)
    ):
        cause = f"member name {name!r} is not a plain relative path"
        if "\\" in name:
            cause += ": it has a backslash, as some Windows tools write. Zip it with /"
        raise InputError(cause)
    if len(name.encode()) > _LONGEST_NAME:
        raise InputError(f"member name {name[:60]!r}... is too long")
