"""A member of an archive, and where its stored bytes lie."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import IO, NamedTuple

from mlwheel.base import limits
from mlwheel.base.errors import InputError, blame
from mlwheel.base.threads import pread

_UNSAFE_LETTER = re.compile(r"[\\\x00-\x1f\ud800-\udfff]")


# A large wheel has 24,000 of each, and a tuple is made four times as fast as a frozen dataclass.
class Span(NamedTuple):
    """A range of an open file. Reading it moves no file position, so threads can share a file."""

    descriptor: int
    offset: int
    size: int

    def blocks(self, block_size: int = 1 << 20) -> Iterator[bytes]:
        position, end = self.offset, self.offset + self.size
        while position < end:
            block = pread(self.descriptor, min(block_size, end - position), position)
            if not block:
                raise InputError("the file is truncated")
            position += len(block)
            yield block

    def read(self) -> bytes:
        content = pread(self.descriptor, self.size, self.offset)
        return content if len(content) == self.size else b"".join(self.blocks())

    @property
    def spans(self) -> tuple["Span", ...]:
        return (self,)

    def part(self, start: int, size: int) -> "Span":
        return Span(self.descriptor, self.offset + start, size)


class Chain(NamedTuple):
    """Several ranges, read as one."""

    spans: tuple[Span, ...]

    @property
    def size(self) -> int:
        return sum(span.size for span in self.spans)

    def blocks(self, block_size: int = 1 << 20) -> Iterator[bytes]:
        for span in self.spans:
            yield from span.blocks(block_size)

    def read(self) -> bytes:
        return b"".join(self.blocks())


Stored = Span | Chain


def appended(spool: IO[bytes], blocks: Iterable[bytes]) -> Span:
    start = spool.tell()
    spool.writelines(blocks)
    spool.flush()
    return Span(spool.fileno(), start, spool.tell() - start)


class Member(NamedTuple):
    name: str
    executable: bool
    deflated: bool
    crc: int
    size: int
    stored: Stored


def check_names(names: Collection[str]) -> None:
    """As `check_name`, with one search of all the names unless that finds something."""
    joined = "/".join(names)
    is_long = max(map(len, names), default=0) > limits.PATH_DEPTH.most
    if is_long or ":/" in joined or _is_unsafe(joined):
        for name in names:
            check_name(name)


def _is_unsafe(path: str) -> bool:
    steps = f"/{path}/"
    return "//" in steps or "/./" in steps or "/../" in steps or bool(_UNSAFE_LETTER.search(path))


def check_name(name: str) -> None:
    """Refuses a name that an installer could write outside its folder, or could not write."""
    if name[1:3] == ":/" or _is_unsafe(name):
        cause = f"member name {name!r} is not a plain relative path"
        if "\\" in name:
            cause += ": it has a backslash, as some Windows tools write. Zip it with /"
        raise InputError(cause)
    with blame(f"member name {name[:60]!r}..."):
        limits.PATH_DEPTH.check(name.count("/"))
        limits.PATH_SIZE.check(len(name.encode()))
