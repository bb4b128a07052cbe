"""A file described as ranges of another and new bytes, and read without being written out."""

import bisect
import io
import itertools
import os
from collections.abc import Mapping, Sequence
from typing import IO, Any

# New bytes, or a range of the old content.
Piece = bytes | range


def overlay(extent: range, overwrites: Mapping[int, bytes]) -> list[Piece]:
    """A range of the original, with those of the overwrites that start within it."""
    pieces: list[Piece] = []
    position = extent.start
    for offset in sorted(offset for offset in overwrites if offset in extent):
        pieces += [range(position, offset), overwrites[offset]]
        position = offset + len(overwrites[offset])
    return [*pieces, range(position, extent.stop)]


class Spliced(io.BufferedReader):
    def __init__(self, original: IO[bytes], pieces: Sequence[Piece]) -> None:
        self.pieces = [piece for piece in pieces if piece]
        super().__init__(_Splice(original, self.pieces))


class _Splice(io.RawIOBase):
    def __init__(self, original: IO[bytes], pieces: list[Piece]) -> None:
        self._original = original
        self._pieces = pieces
        self._starts = [0, *itertools.accumulate(map(len, pieces))]
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._starts[-1])[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._starts[-1]:
            return 0
        index = bisect.bisect_right(self._starts, self._position) - 1
        skipped = self._position - self._starts[index]
        piece = self._pieces[index][skipped : skipped + len(buffer)]
        if isinstance(piece, range):
            self._original.seek(piece.start)
            piece = self._original.read(len(piece))
        buffer[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)
