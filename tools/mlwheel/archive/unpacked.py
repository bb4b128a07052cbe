"""A large member's content for a reader that seeks all over it, without writing all of it out.

One pass checks the content and notes where its deflate blocks end. Any part can then be inflated
again from such a place, given the 32 KiB before it.
"""

import bisect
import io
import os
from array import array
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

from mlwheel.archive.block_ends import inflate_noting_ends
from mlwheel.archive.deflate import BLOCK_SIZE, WINDOW
from mlwheel.archive.member import Member, Span
from mlwheel.archive.reader import READ_SIZE, checked, inflate, inflate_from

# Headers and symbol tables come first, so the first pass keeps this much.
_KEPT_HEAD = 32 << 20
_MOST_RESTARTS = 256


class _Restart(NamedTuple):
    plain: int
    stored: int
    window: bytes


class Unpacked(io.RawIOBase):
    """Run `first_pass` to its end before anything else. What is then read stays in `spool`."""

    def __init__(self, member: Member, spool: IO[bytes]) -> None:
        self.member = member
        self.plain_ends, self.stored_ends = array("Q", [0]), array("Q", [0])
        """The places where a block starts on a whole byte."""
        self._spool = spool.fileno()
        self._restarts = [_Restart(0, 0, b"")]
        self._spooled: set[int] = set()
        """The restarts whose content, up to the next, is in the spool."""
        self._position = 0

    def first_pass(self) -> Iterator[bytes]:
        """The content, checked as by `inflate`."""
        member = self.member
        if not member.deflated:
            return inflate(member)
        blocks = inflate_noting_ends(member.stored.blocks(READ_SIZE), self._note_end)
        return self._noting_restarts(checked(member, blocks))

    def blocks(self, extent: range) -> Iterator[bytes]:
        """A part of the content, which is not kept."""
        if not self.member.deflated:
            yield from self.member.stored.part(extent.start, len(extent)).blocks()
            return
        at = extent.start
        while at < extent.stop:
            index, end = self._stretch_at(at)
            stop = min(end, extent.stop)
            if index in self._spooled:
                yield from Span(self._spool, at, stop - at).blocks()
            else:
                yield from self._inflated(self._restarts[index], at, stop)
            at = stop

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.member.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self.member.size:
            return 0
        index, end = self._stretch_at(self._position)
        if self.member.deflated and index not in self._spooled:
            restart = self._restarts[index]
            self._write(self._inflated(restart, restart.plain, end), restart.plain)
            self._spooled.add(index)
        data = next(self.blocks(range(self._position, min(self._position + len(buffer), end))), b"")
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _note_end(self, plain: int, stored: int) -> None:
        # After empty blocks, the last place counts. An edit then drops the flush of an earlier one.
        if plain == self.plain_ends[-1]:
            self.stored_ends[-1] = stored
        else:
            self.plain_ends.append(plain)
            self.stored_ends.append(stored)

    def _noting_restarts(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        spacing = max(BLOCK_SIZE, self.member.size // _MOST_RESTARTS)
        position, window = 0, b""
        for block in blocks:
            last = self._restarts[-1].plain
            if last < _KEPT_HEAD:
                self._write([block], position)
                self._spooled.add(len(self._restarts) - 1)
            found = bisect.bisect_left(self.plain_ends, last + spacing)
            if found < len(self.plain_ends):
                plain = self.plain_ends[found]
                before = (window + block[: plain - position])[-WINDOW:]
                self._restarts.append(_Restart(plain, self.stored_ends[found], before))
            position += len(block)
            window = (window + block[-WINDOW:])[-WINDOW:]
            yield block

    def _stretch_at(self, position: int) -> tuple[int, int]:
        """The last restart before it, and where the next one is."""
        after = bisect.bisect_right(self._restarts, position, key=lambda restart: restart.plain)
        is_last = after == len(self._restarts)
        return after - 1, self.member.size if is_last else self._restarts[after].plain

    def _inflated(self, restart: _Restart, start: int, stop: int) -> Iterator[bytes]:
        stored = self.member.stored
        at = restart.plain
        for block in inflate_from(
            stored.part(restart.stored, stored.size - restart.stored), restart.window
        ):
            if at + len(block) > start:
                yield block[max(start - at, 0) : stop - at]
            at += len(block)
            if at >= stop:
                return

    def _write(self, blocks: Iterable[bytes], at: int) -> None:
        for block in blocks:
            view = memoryview(block)
            while view:
                written = os.pwrite(self._spool, view, at)
                view, at = view[written:], at + written
