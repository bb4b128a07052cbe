"""What a job costs, and how that is measured for a command."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_mib: float
    """Of the largest process."""
    size: float
    """Of the wheel that was written, in bytes."""


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*map(astuple, costs), strict=True)))


def measure(command: Sequence[str | Path], folder: Path) -> Cost:
    """Runs a command in `folder`, and deletes any wheel that it writes there."""
    before = set(folder.glob("*.whl"))
    # Otherwise this job would pay for writing back the files of the last.
    os.sync()
    with tempfile.TemporaryFile("w+") as log:
        started = time.monotonic()
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{log.read()}")
    size = 0
    for wheel in set(folder.glob("*.whl")) - before:
        size += wheel.stat().st_size
        wheel.unlink()
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, size)
