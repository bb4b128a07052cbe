"""What the workspace that bazelw runs in asks for."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from mlwheel.frontends.launcher.cache import LaunchError
from mlwheel.frontends.launcher.pins import DEFAULT_VERSION, MAJORS

NOT_ASCII = (
    "The project's path is not ASCII, which Bazel 7 reads only if the locale en_US.ISO-8859-1 is "
    "installed. Use Bazel 8 or later, or move the project"
)
_LEGACY_FILES = ("WORKSPACE", "WORKSPACE.bazel")
_NO_MODULES = re.compile(
    r"^\s*(common|build)\s[^#\n]*--(noenable_bzlmod|enable_bzlmod=false)", re.M
)


@dataclass(frozen=True)
class Workspace:
    version: str
    """A Bazel release such as 8.7.0, or 8.x for any of a major version."""
    has_modules: bool
    """False if a WORKSPACE file declares its repositories."""

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])


def current() -> Workspace:
    folders = [Path.cwd(), *Path.cwd().parents]
    markers = ("MODULE.bazel", "REPO.bazel", *_LEGACY_FILES)
    root = next((f for f in folders if any((f / name).is_file() for name in markers)), Path())
    is_legacy = any((root / name).is_file() for name in _LEGACY_FILES)
    has_module = (root / "MODULE.bazel").is_file() and not _NO_MODULES.search(
        _text(root / ".bazelrc")
    )
    return Workspace(_version(root), has_module or not is_legacy)


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""


def _version(root: Path) -> str:
    """As in Bazelisk, the variable comes first, and only the file's first line counts."""
    origin, text = "USE_BAZEL_VERSION", os.environ.get("USE_BAZEL_VERSION", "").strip()
    if not text:
        origin = str(root / ".bazelversion")
        text = _text(Path(origin)).strip().partition("\n")[0].strip() or DEFAULT_VERSION
    match = re.fullmatch(r"(\d+)\.(\d+\.\d+|x|\*)", text, re.ASCII)
    if not match or int(match[1]) not in MAJORS:
        raise LaunchError(
            f"{origin} asks for Bazel {text!r}. Name a release of Bazel {MAJORS[0]} to "
            f"{MAJORS[-1]}, such as 8.7.0 or 8.x; or install Bazelisk, or set BAZEL to a binary."
        )
    return text.replace("*", "x")
