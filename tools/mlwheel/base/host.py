"""What the command needs of the machine that it runs on, which may be Windows or a Mac."""

import os
import threading

_POSITION = threading.Lock()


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
