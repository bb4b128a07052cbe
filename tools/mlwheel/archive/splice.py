"""The deflate stream of an edited member, made mostly of the old one's blocks.

A block refers to at most the 32 KiB before it. So one that starts that far into an unchanged part
means the same in the new stream. Only the gaps between runs of such blocks are compressed.
"""

import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, NamedTuple

from mlwheel.archive.deflate import WINDOW, Deflater
from mlwheel.archive.member import Chain, Span, Stored, appended
from mlwheel.archive.unpacked import Unpacked

# New bytes, or a range of the old content.
Piece = bytes | range
Watcher = Callable[[Iterable[bytes]], Iterator[bytes]]


class _Run(NamedTuple):
    plain: range
    stored: range


def content_of(old: Unpacked, pieces: Iterable[Piece]) -> Iterator[bytes]:
    for piece in pieces:
        yield from old.blocks(piece) if isinstance(piece, range) else [piece]


def splice(
    old: Unpacked, pieces: Sequence[Piece], deflater: Deflater, spool: IO[bytes], watch: Watcher
) -> Stored:
    """Compresses the gaps onto the end of `spool`. All new content passes through `watch`, in order."""
    spans: list[Span] = []
    window = b""

    def content(part: list[Piece]) -> Iterator[bytes]:
        nonlocal window
        for block in watch(content_of(old, part)):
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
            spans += old.member.stored.part(run.stored.start, len(run.stored)).spans
            for _ in content([run.plain]):
                pass
            gap = [range(run.plain.stop, piece.stop)]
        else:
            gap.append(piece)
    compress(gap, is_last=True)
    return Chain(tuple(spans))


def _run_within(old: Unpacked, piece: Piece, *, is_first: bool) -> _Run | None:
    """The whole blocks of an unchanged part that refer to nothing before that part."""
    if not isinstance(piece, range):
        return None
    plain, stored = old.plain_ends, old.stored_ends
    first = bisect.bisect_left(plain, 0 if is_first and not piece.start else piece.start + WINDOW)
    last = bisect.bisect_right(plain, piece.stop) - 1
    if first >= last:
        return None
    return _Run(range(plain[first], plain[last]), range(stored[first], stored[last]))
