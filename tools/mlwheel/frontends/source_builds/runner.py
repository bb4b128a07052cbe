"""Runs commands in a checkout, with their output streamed and Ctrl-C passed on."""

import logging
import os
import shlex
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.frontends.source_builds.plan import Step

# The `extra` of a log record that is not escaped, as Bazel's output with its tabs and colours.
VERBATIM = {"is_verbatim": True}

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runner:
    folder: Path
    is_dry_run: bool = False
    has_timestamps: bool = False

    def run(self, command: Sequence[str]) -> None:
        if self.is_dry_run:
            print(shlex.join(command), flush=True)
            return
        _log.info("running %s", shlex.join(command))
        pipe, merged = (subprocess.PIPE, subprocess.STDOUT) if self.has_timestamps else (None, None)
        with self._started(command, pipe, merged) as process:
            for line in process.stdout or ():
                _log.info("%s", line.rstrip(), extra=VERBATIM)

    def outputs(self, bazel: Sequence[str], step: Step) -> list[Path]:
        """What a build has made. bazel-bin also holds the wheels of earlier ones."""
        options = step.query_options
        root = self._lines([*bazel, "info", *options, "execution_root"])[-1:]
        query = [*options, *step.after, "--output=files", " + ".join(step.targets)]
        names = dict.fromkeys(self._lines([*bazel, "cquery", *query]))
        return [Path(self.folder, *root, name) for name in names]

    def _lines(self, command: Sequence[str]) -> list[str]:
        _log.debug("running %s", shlex.join(command))
        with self._started(command, subprocess.PIPE, None) as process:
            return [line.rstrip("\n") for line in process.stdout or () if line.strip()]

    @contextmanager
    def _started(
        self, command: Sequence[str], stdout: int | None, stderr: int | None
    ) -> Iterator[subprocess.Popen[str]]:
        process = subprocess.Popen(
            command, cwd=self.folder, stdout=stdout, stderr=stderr, text=True, errors="replace"
        )
        received = []

        def pass_on(number: int, _: object) -> None:
            received.append(number)
            # A terminal sends Ctrl-C to the child too, and three of them kill Bazel's server.
            if number != signal.SIGINT or not _is_in_foreground():
                process.send_signal(number)

        usual = {
            number: signal.signal(number, pass_on) for number in (signal.SIGINT, signal.SIGTERM)
        }
        try:
            with process:
                yield process
        finally:
            for number, handler in usual.items():
                signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
        if process.returncode:
            raise InputError(f"{shlex.join(command)} failed with status {process.returncode}")


def _is_in_foreground() -> bool:
    with suppress(OSError), open("/dev/tty", "rb") as terminal:  # noqa: PTH123
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
