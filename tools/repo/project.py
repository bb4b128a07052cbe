"""Lists the files of a project's sdist, links them into a repository, and prints what to watch."""

from __future__ import annotations

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from repo.host import HostError, read_toml, run_main

_MODULE_FILES = ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel", "WORKSPACE.bzlmod")
_ROOT_FILES = (".bazelrc", ".bazelversion", "REPO.bazel", "pyproject.toml", *_MODULE_FILES)
_LOCAL_RULES = ("local_path_override", "local_repository", "new_local_repository")
_IMPORT = re.compile(r"^\s*import\s+(?:%workspace%/|(?!/))(\S+)", re.MULTILINE)
_FIXED = b"--repo_env=ML_WHEEL_FIXED_VERSION="
_LABEL = re.compile(r"@{0,2}(?://([^:]*))?:(.+)")

_OWN_PARTS = ("BUILD.bazel", "LICENSE", "MODULE.bazel", "rules", "third_party", "tools")
_OWN_COPY = "bundled_modules/rules_ml_wheel"
_MARKS_OF_GENERATED_FOLDERS = ("CACHEDIR.TAG", "DO_NOT_BUILD_HERE", "conda-meta", "pyvenv.cfg")
_BY_PRODUCTS = ("bazel-*", "dist", "user.bazelrc", "MODULE.bazel.lock", "*.egg-info")


class Listing:
    def __init__(self, root: Path) -> None:
        self.root, self._name = root, ""
        self.files: dict[str, Path] = {}
        self.rewritten: dict[str, bytes] = {}
        self.needed: dict[str, str] = {}
        """What Bazel reads before it loads a package, each with the file that names it."""
        self.watched = {root, *(root / name for name in _ROOT_FILES)}

    def fill(self) -> None:
        pyproject = self.root / "pyproject.toml"
        if not pyproject.is_file():
            raise HostError("an sdist needs a pyproject.toml in the workspace's top folder")
        document = read_toml(pyproject)
        if "build-system" not in document:
            raise HostError("pyproject.toml has no [build-system], so pip cannot build the sdist")
        settings = _table(_table(document, "tool"), "mlwheel")
        self._name = re.sub(r"[-_.]+", "_", str(_table(document, "project").get("name"))).lower()
        names = {*self._tracked(self.root)}
        for text in _texts(settings, "sdist-include"):
            if not (path := self.root / text).exists() or not _is_within(path, self.root):
                raise HostError(f"`sdist-include` has {text}, which is not in the project")
            names.update(os.path.relpath(one, self.root) for one in self._walk(path, False))
        globs = [os.path.normpath(text).strip("/") for text in _texts(settings, "sdist-exclude")]
        globs += [glob.replace("**/", "") for glob in globs]
        globs += [f"{glob}/*" for glob in globs]
        self.files = {
            name: self.root / name
            for name in self._without_folder_links(names)
            if not any(fnmatchcase(name, glob) for glob in globs)
        }
        for name in _ROOT_FILES:
            self._need(name, "Bazel")

    def _tracked(self, folder: Path) -> list[str]:
        """Without git, and in an unpacked sdist, all but the by-products."""
        rc = folder / ".bazelrc"
        is_sdist = rc.is_file() and _FIXED in rc.read_bytes() and not (folder / ".git").exists()
        if names := "" if is_sdist else _git(folder, "ls-files", "-z", "--recurse-submodules"):
            self.watched.add(folder / _git(folder, "rev-parse", "--git-path", "index").strip())
            paths = [folder / name for name in names.split("\0")[:-1]]
            self.watched.update(path.parent for path in paths)
        else:
            tops = [
                path
                for path in folder.iterdir()
                if not any(path.match(glob) for glob in _BY_PRODUCTS) and path.name != ".mlwheel"
            ]
            paths = [path for top in tops for path in self._walk(top, not is_sdist)]
            if not is_sdist:
                paths = [path for path in paths if not self._is_earlier_output(path.name)]
        return [os.path.relpath(path, folder) for path in paths]

    def _is_earlier_output(self, name: str) -> bool:
        return name.startswith(f"{self._name}-") and name.endswith((".whl", ".tar.gz"))

    def _walk(self, path: Path, skips_hidden: bool) -> Iterator[Path]:
        is_hidden = path.name.startswith(".") and not path.name.startswith(".bazel")
        if (skips_hidden and is_hidden) or path.name in (".git", "__pycache__"):
            return
        if path.is_symlink() or not path.is_dir():
            yield path
        elif not any((path / mark).exists() for mark in _MARKS_OF_GENERATED_FOLDERS):
            self.watched.add(path)
            for inner in path.iterdir():
                yield from self._walk(inner, skips_hidden)

    def _without_folder_links(self, names: set[str]) -> Iterator[str]:
        """A relative link to a folder stands for the files there. Other links go nowhere later."""
        for name in names:
            path = self.root / name
            if path.is_file():
                yield name
            elif path.is_symlink() and path.is_dir() and not path.readlink().is_absolute():
                inner = (
                    [] if _is_within(self.root, path.resolve()) else self._tracked(path.resolve())
                )
                yield from (f"{name}/{one}" for one in inner if (path / one).is_file())

    def _need(self, name: str, user: str, is_rc: bool = False) -> None:
        path = self.root / name
        if name in self.needed or not path.is_file():
            return
        self.needed[name] = user
        if is_rc or name == ".bazelrc":
            self.watched.add(path)
            for other in _IMPORT.findall(path.read_text("utf-8", "replace")):
                self._need(os.path.normpath(other), name, is_rc=True)
        elif name.endswith(_MODULE_FILES):
            self.watched.add(path)
            # Starlark's syntax is a part of Python's. Bazel has accepted the file already.
            with suppress(SyntaxError):
                for node in ast.walk(ast.parse(path.read_bytes())):
                    self._follow(node, name)

    def _follow(self, node: ast.AST, user: str) -> None:
        if isinstance(node, ast.Constant) and (label := _LABEL.fullmatch(str(node.value))):
            package = f"{label[1]}/" if label[1] else ""
            for name in (label[2], "BUILD.bazel", "BUILD"):
                self._need(package + name, user)
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in _LOCAL_RULES:
            given = {k.arg: k.value for k in node.keywords if isinstance(k.value, ast.Constant)}
            if (place := given.get("path")) and (
                name := given.get("module_name", given.get("name"))
            ):
                self._take_module(str(name.value), place, user)

    def _take_module(self, name: str, place: ast.Constant, user: str) -> None:
        folder = (self.root / str(place.value)).resolve()
        inside = os.path.relpath(folder, self.root)
        if not _is_within(folder, self.root):
            if name != "rules_ml_wheel":
                raise HostError(
                    f"{user} takes {name} from {place.value!s}, which is outside the project and "
                    "so not in the sdist. Move it into the project, or take it from git or a URL"
                )
            inside = _OWN_COPY
            for part in (folder / name for name in _OWN_PARTS):
                below = map(part.joinpath, self._tracked(part)) if part.is_dir() else [part]
                for path in filter(Path.is_file, below):
                    self.files[f"{inside}/{path.relative_to(folder)}"] = path
            ignored = self.root / ".bazelignore"
            self.watched.add(ignored)
            before = ignored.read_bytes() + b"\n" if ignored.exists() else b""
            self.rewritten[ignored.name] = before + f"{inside}\n".encode()
        elif not Path(str(place.value)).is_absolute():
            for marker in _MODULE_FILES:
                if (folder / marker).is_file():
                    self.needed[f"{inside}/{marker}"] = user
            return
        text = self.rewritten.get(user) or (self.root / user).read_bytes()
        quoted = re.compile(rb"([\"'])%s\1" % re.escape(str(place.value).encode()))
        self.rewritten[user] = quoted.sub(lambda _: json.dumps(inside).encode(), text)


def _table(outer: dict[str, object], key: str) -> dict[str, object]:
    if not isinstance(table := outer.get(key, {}), dict):
        raise HostError(f"`{key}` in pyproject.toml must be a table, with one pair of [ ]")
    return table


def _texts(settings: dict[str, object], key: str) -> list[str]:
    value = settings.get(key, [])
    if not (isinstance(value, list) and all(isinstance(text, str) for text in value)):
        raise HostError(f"`{key}` in [tool.mlwheel] must be a list of strings")
    return value


def _is_within(path: Path, folder: Path) -> bool:
    return folder in (path.resolve(), *path.resolve().parents)


def _git(folder: Path, *arguments: str) -> str:
    """Empty outside a repository."""
    if not any((above / ".git").exists() for above in (folder, *folder.parents)):
        return ""
    if not shutil.which("git"):
        raise HostError(f"{folder} is in a git repository, and git is not on PATH")
    result = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    if result.returncode:
        raise HostError(f"git failed in {folder}: {' '.join(os.fsdecode(result.stderr).split())}")
    return os.fsdecode(result.stdout)


def main() -> None:
    root, fixed_version = sys.argv[1:]
    listing, problem = Listing(Path(root).resolve()), ""
    try:
        listing.fill()
    except HostError as error:
        # `bazel fetch` and `bazel cquery //...` come here in projects that want no sdist.
        problem = str(error)

    # Numbered, since a label cannot spell every name, and a BUILD file would start a package.
    Path("files").mkdir()
    files = {}
    for number, name in enumerate(sorted({*listing.files, *listing.rewritten})):
        stored = Path("files", str(number))
        if name in listing.rewritten:
            stored.write_bytes(listing.rewritten[name])
        else:
            stored.symlink_to(listing.files[name])
        files[name] = {"executable": bool(stored.stat().st_mode & 0o100), "path": str(stored)}
    document = {"files": files, "fixed_version": fixed_version, "needed": listing.needed}
    Path("listing.json").write_text(json.dumps(document | {"problem": problem}))
    sys.stdout.buffer.write(b"\0".join(map(os.fsencode, sorted(listing.watched))))


if __name__ == "__main__":
    run_main(main)
