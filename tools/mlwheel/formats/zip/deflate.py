"""Deflate on several threads, with output that does not depend on their number."""

import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from zlib_ng import zlib_ng

from mlwheel.base.threads import cores

# These decide the bytes of every wheel. At level 7, a repair would take 1.4 times the CPU time of
# level 5 and save about 1%. Memory level 7 ends blocks sooner than 8, which suits machine code.
BLOCK_SIZE = 1 << 20
FAST, THOROUGH = 5, 7
_MEMORY_LEVEL = 7
WINDOW = 1 << zlib_ng.MAX_WBITS
# Each thread keeps about 4 MiB in flight; the cap bounds memory on a large machine.
_MOST_THREADS = 16


class Deflater:
    """Compresses blocks apart and joins them into one deflate stream.

    Each block is primed with the end of the one before, so the cuts cost almost no size.
    """

    def __init__(self, threads: int | None = None, level: int = THOROUGH) -> None:
        self._level = level
        self.threads = min(threads or cores(), _MOST_THREADS)
        self._pool = ThreadPoolExecutor(self.threads)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def deflate(
        self, content: Iterable[bytes], window: bytes = b"", *, is_last: bool = True
    ) -> Iterator[bytes]:
        """A whole stream, or a part of one that follows `window` and ends on a whole byte."""
        pending: deque[Future[bytes]] = deque()
        blocks = _even_blocks(content)
        block = next(blocks, b"")
        for following in blocks:
            pending.append(self._pool.submit(self._deflate, block, window, zlib_ng.Z_SYNC_FLUSH))
            window, block = block[-WINDOW:], following
            if len(pending) > self.threads + 1:
                yield pending.popleft().result()
        last = self._deflate(block, window, zlib_ng.Z_FINISH if is_last else zlib_ng.Z_SYNC_FLUSH)
        while pending:
            yield pending.popleft().result()
        yield last

    def _deflate(self, block: bytes, window: bytes, flush: int) -> bytes:
        compressor = zlib_ng.compressobj(
            self._level, wbits=-zlib_ng.MAX_WBITS, memLevel=_MEMORY_LEVEL, zdict=window
        )
        return compressor.compress(block) + compressor.flush(flush)


def deflate_as_zipfile(content: Iterable[bytes]) -> Iterator[bytes]:
    """The bytes that Python's zipfile stores by default. It is slower than a `Deflater`."""
    compressor = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    yield from map(compressor.compress, content)
    yield compressor.flush()


def _even_blocks(content: Iterable[bytes]) -> Iterator[bytes]:
    """The same blocks however the content arrives. Whole blocks pass without a copy."""
    rest = b""
    for piece in content:
        rest += piece
        whole = len(rest) - len(rest) % BLOCK_SIZE
        yield from (rest[start : start + BLOCK_SIZE] for start in range(0, whole, BLOCK_SIZE))
        rest = rest[whole:]
    if rest:
        yield rest
