"""Work on several files at once, on a machine that may be Windows or a Mac."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from mlwheel.base.progress import Progress

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
# Inflating a file takes one thread, and room for it on disk.
MOST_FILES_AT_ONCE = 4
_POSITION = threading.Lock()


class _StoppedError(Exception):
    """Another thread has failed, or the user has interrupted."""


def in_threads(
    work: Callable[[_Item, Callable[[int], None]], _Result],
    items: Iterable[_Item],
    threads: int,
    progress: Progress,
) -> list[_Result]:
    """In no order. `work` reports each block of bytes, and is stopped there after a failure."""
    stop = threading.Event()

    def advance(size: int) -> None:
        if stop.is_set():
            raise _StoppedError
        progress.advance(size)

    pool = ThreadPoolExecutor(threads)
    try:
        tasks = [pool.submit(work, item, advance) for item in items]
        return [task.result() for task in as_completed(tasks)]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _read_by_seeking(descriptor: int, size: int, offset: int, /) -> bytes:
    """No thread writes to a file while another reads it, so only readers need the lock."""
    with _POSITION:
        before = os.lseek(descriptor, 0, os.SEEK_CUR)
        try:
            os.lseek(descriptor, offset, os.SEEK_SET)
            return os.read(descriptor, size)
        finally:
            os.lseek(descriptor, before, os.SEEK_SET)


pread = getattr(os, "pread", _read_by_seeking)
