"""Which files are known to belong to a project, and so may be published."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from repo.host import HostError

# An sdist has this list of its own files.
MANIFEST = ".mlwheel-sources.json"
_MARKS_OF_GENERATED_FOLDERS = ("CACHEDIR.TAG", "DO_NOT_BUILD_HERE", "conda-meta", "pyvenv.cfg")


class Project:
    """Every name is a path relative to `root`. `watched` gathers what the answers depend on."""

    def __init__(self, root: Path, watched: set[Path]) -> None:
        self.root, self._watched = root, watched
        self._watched.update([root, root / MANIFEST])
        self._tracked = self._tracked_in(root)
        self.is_from_sdist = not self._tracked and (root / MANIFEST).exists()

    def listed(self) -> list[str]:
        """Git's files, or else those that an sdist came with, or else none."""
        if not self.is_from_sdist:
            return self._tracked
        try:
            paths = [self.root / name for name in json.loads((self.root / MANIFEST).read_bytes())]
            return [str(Path(os.path.normpath(path)).relative_to(self.root)) for path in paths]
        except (TypeError, ValueError):
            raise HostError(
                f"{MANIFEST} is not a list of the project's files. Restore it"
            ) from None

    def files_in(self, folder: Path) -> list[str]:
        """Without what is hidden or ignored. It does not matter if the folder itself is ignored."""
        return self._names(self._walk(folder, self._ignored(folder)))

    def named(self, glob: str) -> list[str]:
        """For an entry of `sdist-include`."""
        path = Path(os.path.normpath(self.root / glob))
        if not is_within(path, self.root):
            raise HostError(f"`sdist-include` has {glob}, which is not in the project")
        # These name no file, and so give what their folder does.
        while path.name in ("*", "**"):
            path = path.parent
        if any("**" in part and part != "**" for part in path.parts):
            raise HostError(f"`sdist-include` has {glob}. Put ** between slashes, as in gen/**/*.h")
        names = []
        for match in [path] if os.path.lexists(path) else self._matching(path):
            self._watched.add(match.parent)
            is_folder = match.is_dir() and match.resolve() == match
            names += self.files_in(match) if is_folder else self._names([match])
        if not names:
            raise HostError(
                f"`sdist-include` has {glob}, which gives no file. A folder does not bring what is "
                "hidden or what git ignores: name such files, as in gen/*.h"
            )
        return names

    def linked(self, name: str, published: Collection[str]) -> Iterator[str]:
        """The files that a name stands for. A symlink may lead only to what is published."""
        path = self.root / name
        real = Path(os.path.realpath(path))
        if real == path:
            yield from [name] if path.is_file() else []
            return
        target = os.path.relpath(real, self.root)
        inner = [target] if target in published else []
        inner = inner or [other for other in published if other.startswith(f"{target}/")]
        # A link below the folder could lead back to it.
        if not (inner and real.exists()) or any((self.root / one).is_dir() for one in inner):
            raise HostError(
                f"{name} is a symlink to {target}, which is not among the sdist's own files. "
                "Replace it with a copy, or list it in `sdist-exclude`"
            )
        for one in inner:
            yield from (name + own[len(target) :] for own in self.linked(one, published))

    def _matching(self, pattern: Path) -> Iterator[Path]:
        """As in a shell, a wildcard does not match a leading dot."""
        asked = {part for part in pattern.parts if part.startswith(".")}
        for path in self.root.glob(os.path.relpath(pattern, self.root)):
            hidden = [part for part in path.relative_to(self.root).parts if part.startswith(".")]
            if all(any(map(Path(part).match, asked)) for part in hidden):
                yield path

    def _names(self, paths: Iterator[Path] | list[Path]) -> list[str]:
        return [os.path.relpath(path, self.root) for path in paths]

    def _tracked_in(self, folder: Path) -> list[str]:
        if not _is_in_git(folder):
            return []
        self._watched.add(folder / _git(folder, "rev-parse", "--git-path", "index").strip())
        names = _git(folder, "ls-files", "-z", "--recurse-submodules").split("\0")[:-1]
        self._watched.update((folder / name).parent for name in names)
        return names

    def _ignored(self, folder: Path) -> set[Path]:
        with tempfile.TemporaryDirectory() as empty:
            if _is_in_git(folder):
                top, options = Path(_git(folder, "rev-parse", "--show-toplevel")[:-1]), []
            else:
                # Git reads .gitignore only for a repository.
                _git(self.root, "init", "--quiet", "--bare", empty)
                top, options = self.root, [f"--git-dir={empty}", f"--work-tree={self.root}"]
            way = [one for one in (folder, *folder.parents) if top in one.parents]
            self._watched.update(one / ".gitignore" for one in [top, *way])
            options += ["--literal-pathspecs", "ls-files", "-z", "--others", "--ignored"]
            options += ["--directory", "--exclude-standard"]
            options += (f"--exclude=!/{one.relative_to(top)}/" for one in way)
            return {top / name for name in _git(top, *options).split("\0")[:-1]}

    def _walk(self, folder: Path, ignored: set[Path]) -> Iterator[Path]:
        self._watched.update([folder, folder / ".gitignore"])
        for path in folder.iterdir():
            if path in ignored or path.name.startswith(".") or path.name == "__pycache__":
                continue
            if path.is_symlink() or not path.is_dir():
                yield path
            elif (path / ".git").exists():
                yield from map(path.joinpath, self._tracked_in(path))
            elif not any((path / mark).exists() for mark in _MARKS_OF_GENERATED_FOLDERS):
                yield from self._walk(path, ignored)

    def unlisted(self, names: Collection[str]) -> list[str]:
        """For a project with no list: all that may ship if the build reads it, `names` included."""
        ignored = self._ignored(self.root)
        paths = [self.root / name for name in names]
        hidden = [path for path in paths if ignored.isdisjoint((path, *path.parents))]
        return self._names([*self._walk(self.root, ignored), *hidden])


def is_within(path: Path, folder: Path) -> bool:
    return folder in (path, *path.parents)


def _is_in_git(folder: Path) -> bool:
    return any((above / ".git").exists() for above in (folder, *folder.parents))


def _git(folder: Path, *arguments: str) -> str:
    if not shutil.which("git"):
        raise HostError("git is not on PATH, and only it can tell which files may be published")
    result = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    if result.returncode:
        raise HostError(f"git failed in {folder}: {' '.join(os.fsdecode(result.stderr).split())}")
    return os.fsdecode(result.stdout)
