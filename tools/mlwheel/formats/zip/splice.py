"""The deflate stream of an edited member, made mostly of the old one's blocks.

A block refers to at most the 32 KiB before it. So one that starts that far into an unchanged part
means the same in the new stream. Only the gaps between runs of such blocks are compressed.

A block need not start on a whole byte, and stored blocks within a run count on its bits keeping
their places in their bytes. So empty blocks lead up to the bit at which a run starts.
"""

import bisect
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, NamedTuple

from mlwheel.formats.spliced import Piece
from mlwheel.formats.zip.deflate import WINDOW, Deflater
from mlwheel.formats.zip.member import Chain, Member, Span, Stored, appended
from mlwheel.formats.zip.reader import inflate

Watcher = Callable[[Iterable[bytes]], Iterator[bytes]]


# A block with the fixed codes and no content. It has 10 bits, so such blocks reach any even bit.
_EMPTY_BLOCK, _EMPTY_BLOCK_BITS = 0b10, 10
# An empty stored block has these bits of zeros, fills up the byte, and then states its length.
_STORED_HEADER_BITS, _NO_LENGTH = 3, b"\0\0\xff\xff"


class _Run(NamedTuple):
    plain: range
    bits: range


class Unpacked:
    """A member's content in a file, and the places where a run of its blocks can start or end."""

    def __init__(self, member: Member, file: IO[bytes]) -> None:
        self.member, self.file = member, file
        self.plain_ends, self.bit_ends = array("Q", [0]), array("Q", [0])

    def inflated(self) -> Iterator[bytes]:
        """The content, for the caller to write to `file`. It notes the places as they pass."""
        return inflate(self.member, self._note_end)

    def blocks(self, piece: Piece) -> Iterable[bytes]:
        if isinstance(piece, range):
            return Span(self.file.fileno(), piece.start, len(piece)).blocks()
        return [piece]

    def _note_end(self, plain: int, bit: int) -> None:
        if bit % 2:
            return
        # After empty blocks the last place counts, so an edit drops the flush of an earlier one.
        if plain == self.plain_ends[-1]:
            self.bit_ends[-1] = bit
        else:
            self.plain_ends.append(plain)
            self.bit_ends.append(bit)


def splice(
    old: Unpacked, pieces: Sequence[Piece], deflater: Deflater, spool: IO[bytes], watch: Watcher
) -> Stored:
    """Compresses the gaps onto the end of `spool`. All new content passes `watch`, in order."""
    (source,) = old.member.stored.spans
    spans: list[Span] = []
    window = b""

    def content(part: list[Piece]) -> Iterator[bytes]:
        nonlocal window
        for block in watch(block for piece in part for block in old.blocks(piece)):
            window = (window + block[-WINDOW:])[-WINDOW:]
            yield block

    def compress(gap: list[Piece], *, is_last: bool) -> None:
        if is_last or any(gap):
            spans.append(appended(spool, deflater.deflate(content(gap), window, is_last=is_last)))

    gap: list[Piece] = []
    for piece in filter(None, pieces):
        run = _run_within(old, piece, is_first=not (gap or spans))
        if run and isinstance(piece, range):
            compress([*gap, range(piece.start, run.plain.start)], is_last=False)
            spans += _copy(source, run.bits, spool)
            for _ in content([run.plain]):
                pass
            gap = [range(run.plain.stop, piece.stop)]
        else:
            gap.append(piece)
    compress(gap, is_last=True)
    return Chain(tuple(spans))


def _copy(source: Span, bits: range, spool: IO[bytes]) -> Iterator[Span]:
    """A run of blocks, in a form that starts and ends on a whole byte."""
    (start, skipped), (stop, used) = divmod(bits.start, 8), divmod(bits.stop, 8)
    if skipped:
        count = skipped // 2
        empty = sum(_EMPTY_BLOCK << _EMPTY_BLOCK_BITS * number for number in range(count))
        first = _byte_at(source, start) >> skipped << _EMPTY_BLOCK_BITS * count
        yield appended(spool, [(empty | first).to_bytes(count + 1, "little")])
        start += 1
    yield source.part(start, stop - start)
    if used:
        last = _byte_at(source, stop) & (1 << used) - 1
        size = 1 if used + _STORED_HEADER_BITS <= 8 else 2
        yield appended(spool, [last.to_bytes(size, "little"), _NO_LENGTH])


def _byte_at(source: Span, offset: int) -> int:
    return source.part(offset, 1).read()[0]


def _run_within(old: Unpacked, piece: Piece, *, is_first: bool) -> _Run | None:
    """The whole blocks of an unchanged part that refer to nothing before that part."""
    if not isinstance(piece, range):
        return None
    plain, bits = old.plain_ends, old.bit_ends
    first = bisect.bisect_left(plain, 0 if is_first and not piece.start else piece.start + WINDOW)
    last = bisect.bisect_right(plain, piece.stop) - 1
    # Its first and its last byte are rewritten, and must not be the same one.
    if first >= last or bits[last] - bits[first] < 16:
        return None
    return _Run(range(plain[first], plain[last]), range(bits[first], bits[last]))
