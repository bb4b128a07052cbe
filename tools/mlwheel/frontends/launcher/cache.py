"""The launcher's cache: folders that are either complete or rebuilt."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_COMPLETE = ".complete"
_HEARTBEAT_SECONDS = 5
_LOG_LINES_SHOWN = 15
_PROBE_BYTES = 1 << 20


class LaunchError(Exception):
    """Something that the user must fix before Bazel can start."""


def say(message: str) -> None:
    print(f"bazelw: {message}", file=sys.stderr, flush=True)


def cache_root() -> Path:
    if chosen := os.environ.get("BAZELW_CACHE"):
        return Path(chosen).absolute()
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base).absolute() / "bazelw"


@dataclass(frozen=True)
class Step:
    """One folder being provisioned, with its lock held."""

    folder: Path
    title: str
    log: Path
    lock: int

    def run(
        self,
        command: Sequence[str | Path],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        output: Path | None = None,
    ) -> None:
        """Runs a command into the log, or into `output`, with a sign of life every few seconds."""
        started = time.monotonic()
        with self.log.open("ab") as log, (output or self.log).open("ab") as stdout:
            # The child shares the lock: if we are killed, no later run writes beside it.
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env={**os.environ, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=log,
                pass_fds=[self.lock],
            )
        try:
            while process.returncode is None:
                try:
                    process.wait(_HEARTBEAT_SECONDS)
                except subprocess.TimeoutExpired:
                    say(f"  {Path(command[0]).name} is working, {time.monotonic() - started:.0f} s")
        finally:
            process.terminate()
        if process.returncode:
            texts = (path.read_text(errors="replace") for path in (self.log, output) if path)
            lines = "".join(texts).splitlines()[-_LOG_LINES_SHOWN:]
            free = shutil.disk_usage(self.folder).free >> 20
            raise LaunchError(
                f"{self.title} failed: `{shlex.join(map(str, command))}` "
                f"exited with status {process.returncode}.\n"
                + "".join(f"    {line}\n" for line in lines)
                + f"The whole log is {self.log}, on a disk with {free} MiB free. "
                "Fix the cause and run again, or set BAZEL to a Bazel binary of your own."
            )


def provision(name: str, title: str, fill: Callable[[Step], None]) -> Path:
    """Returns the cache folder `name`, calling `fill` to make it unless it is complete.

    Conda prefixes and virtual environments record their own path, so they cannot be made aside
    and renamed. A marker written last tells a whole folder from the remains of an interruption.
    """
    # Imported here, so that on Windows the backend gets as far as saying that it needs Linux.
    import fcntl

    root = cache_root()
    folder = root / name
    if (folder / _COMPLETE).exists():
        return folder
    root.mkdir(parents=True, exist_ok=True)
    with (root / f"{name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another run that is {title}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / _COMPLETE).exists():
            say(f"{title} (once, into {folder})")
            if folder.exists():
                shutil.rmtree(folder)
            folder.mkdir()
            log = root / f"{name}.log"
            log.unlink(missing_ok=True)
            try:
                fill(Step(folder, title, log, lock.fileno()))
                (folder / _COMPLETE).touch()
            except (LaunchError, OSError):
                _check_room(root, title)
                raise
            finally:
                if not (folder / _COMPLETE).exists():
                    shutil.rmtree(folder, ignore_errors=True)
    return folder


def _check_room(root: Path, title: str) -> None:
    """On a full disk a step's own message is lost, since its log is on that disk too."""
    try:
        with tempfile.TemporaryFile(dir=root) as probe:
            probe.write(os.urandom(_PROBE_BYTES))
    except OSError as error:
        raise LaunchError(
            f"{title} failed: cannot write in {root}: {error.strerror}. "
            "Make room there, or set BAZELW_CACHE to another folder."
        ) from None
