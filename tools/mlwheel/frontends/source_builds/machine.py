"""Finds out about the machine and the checkout, before any compiling starts."""

import logging
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.frontends.source_builds.plan import BuildPlan, Compiler

_OLDEST_BAZEL = (6, 5, 0)
_WORKSPACE_FILES = ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel")
# What a dry run goes on with, where it has found nothing.
_ASSUMED_BAZEL, _ASSUMED_CLANG, _ASSUMED_GCC = (7, 7, 0), 19, 13

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Machine:
    checkout: Path
    is_dry_run: bool
    bazelrcs: tuple[str, ...] = ()
    """The files in the checkout that Bazel reads besides .bazelrc."""

    def problem(self, message: str) -> None:
        """A dry run is often made on another machine than the build, so there it only warns."""
        if not self.is_dry_run:
            raise InputError(message)
        _log.warning(message)

    def check_checkout(self, project: str) -> None:
        if not any((self.checkout / name).exists() for name in _WORKSPACE_FILES):
            self.problem(f"{self.checkout} is no {project} checkout: it has no Bazel workspace")

    def text(self, name: str) -> str:
        path = self.checkout / name
        return path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""

    def configs(self) -> frozenset[str]:
        """The names that the checkout defines for --config."""
        return _configs_in("\n".join(map(self.text, (".bazelrc", *self.bazelrcs))))

    def check_configs(self, plan: BuildPlan) -> None:
        """Only a warning, since any of Bazel's other rc files may define them."""
        known = self.configs()
        if known and (unknown := plan.configs - known - _configs_in(plan.bazelrc)):
            _log.warning("the checkout's .bazelrc has no config %s", ", ".join(sorted(unknown)))

    def commit(self) -> str:
        return self.output(["git", "rev-parse", "HEAD"])

    def bazel(self, named: str) -> tuple[str, tuple[int, ...]]:
        """Its path and its version."""
        path = _absolute(named) or shutil.which("bazel") or shutil.which("bazelisk")
        printed = self.output([path, "--version"]) if path else ""
        found = re.search(r"bazel (\d+(?:\.\d+)+)", printed)
        if not (path and found):
            cause = f"{path} --version does not give a version" if path else "Bazel is not on PATH"
            self.problem(f"{cause}. Install Bazelisk, or name a Bazel with --bazel_path")
            return path or "bazel", _ASSUMED_BAZEL
        version = tuple(map(int, found[1].split(".")))
        wanted = re.match(r"\s*(\d+)\.\S+", self.text(".bazelversion"))
        if version < _OLDEST_BAZEL or (wanted and int(wanted[1]) != version[0]):
            needed = wanted[0].strip() if wanted else "6.5.0 or newer"
            self.problem(
                f"{path} is Bazel {found[1]}, and the checkout needs {needed}. Use Bazelisk"
            )
        _log.debug("Bazel %s is %s", found[1], path)
        return path, version

    def compiler(self, named: str, flag: str, *kinds: str) -> Compiler:
        """`kinds` has clang, gcc or both. Without a name, the first is looked for on PATH."""
        on_path = shutil.which(kinds[0])
        # A compiler finds its own headers from its real place.
        path = _absolute(named) or (os.path.realpath(on_path) if on_path else "")
        probes = {"clang": ["-E", "-P", "-"], "gcc": ["-dumpversion"]}
        for kind in kinds if path else ():
            major = self.output([path, *probes[kind]], "__clang_major__").partition(".")[0]
            if major.isdecimal():
                _log.debug("%s is %s %s", path, kind, major)
                return Compiler(path, kind == "clang", int(major))
        cause = (
            f"{path} does not run as {' or '.join(kinds)}" if path else f"{kinds[0]} is not on PATH"
        )
        self.problem(f"{cause}. Install it, or name it with {flag}")
        is_clang = kinds[0] == "clang"
        return Compiler(path or kinds[0], is_clang, _ASSUMED_CLANG if is_clang else _ASSUMED_GCC)

    def check_folder(self, path: str, flag: str) -> None:
        if path and not (self.checkout / path).is_dir():
            self.problem(f"{flag} is {path}, which is not a folder")

    def check_output(self, folder: Path) -> None:
        nearest = next(path for path in [folder, *folder.parents] if os.path.lexists(path))
        try:
            tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            cause = f"cannot write to {folder} ({error.strerror})"
            self.problem(f"{cause}. Choose another --output_path")

    def output(self, command: Sequence[str], text: str = "") -> str:
        """What a command prints, or "" if it fails."""
        folder = self.checkout if self.checkout.is_dir() else None
        try:
            result = subprocess.run(
                command,
                cwd=folder,
                input=text,
                capture_output=True,
                text=True,
                errors="replace",
                check=False,
            )
        except OSError:
            return ""
        return "" if result.returncode else result.stdout.strip()


def _configs_in(bazelrc: str) -> frozenset[str]:
    return frozenset(re.findall(r"^\s*(?:build|common):(\S+)", bazelrc, re.MULTILINE))


def _absolute(program: str) -> str:
    """Commands run in the checkout, and Bazel runs the compiler elsewhere again."""
    return str(Path(program).absolute()) if "/" in program else program
