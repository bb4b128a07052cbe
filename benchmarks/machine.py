"""How much of its cores the machine really gets. Wall times depend on it."""

import hashlib
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CORES = len(os.sched_getaffinity(0))
# In the first line of /proc/stat.
_STEAL = 8


def stolen_seconds() -> float:
    """Time that a core wanted and the hypervisor withheld, since the machine started."""
    return int(Path("/proc/stat").read_text().split()[_STEAL]) / os.sysconf("SC_CLK_TCK")


def effective_cores() -> float:
    """How many times the work of one thread a thread on each core does."""
    block = bytes(1 << 20)

    def seconds(threads: int) -> float:
        started = time.monotonic()
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(hashlib.sha512, [block] * 1000))
        return time.monotonic() - started

    return seconds(1) / seconds(CORES)
