"""Lists the files of a project's sdist, links them into a repository, and prints what to watch."""

from __future__ import annotations

import ast
import json
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from repo.belonging import MANIFEST, Project, is_within
from repo.host import HostError, read_toml, run_main

_MODULE_FILES = ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel", "WORKSPACE.bzlmod")
_ROOT_FILES = (".bazelrc", ".bazelversion", "REPO.bazel", "pyproject.toml", *_MODULE_FILES)
_LOCAL_RULES = ("local_path_override", "local_repository", "new_local_repository")
_IMPORT = re.compile(r"^\s*import\s+(?:%workspace%/|(?!/))(\S+)", re.MULTILINE)
_LABEL = re.compile(r"@{0,2}(?://([^:]*))?:(.+)")

_OWN_PARTS = (
    *("BUILD.bazel", "LICENSE", "MODULE.bazel", "pyproject.toml", "rules/", "third_party/"),
    *("tools/BUILD.bazel", "tools/mlwheel/", "tools/repo/"),
)
_OWN_COPY = "bundled_modules/rules_ml_wheel"


class Listing:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.files: dict[str, Path] = {}
        self.optional: set[str] = set()
        """Those among the files that ship only if the build reads them."""
        self.rewritten: dict[str, bytes] = {}
        self.needed: dict[str, str] = {}
        """What Bazel reads before it loads a package, each with the file that names it."""
        self._modules: list[str] = []
        self.watched = {root, *(root / name for name in _ROOT_FILES)}

    def fill(self) -> None:
        pyproject = self.root / "pyproject.toml"
        if not pyproject.is_file():
            raise HostError("an sdist needs a pyproject.toml in the workspace's top folder")
        document = read_toml(pyproject)
        if "build-system" not in document:
            raise HostError("pyproject.toml has no [build-system], so pip cannot build the sdist")
        settings = _table(_table(document, "tool"), "mlwheel")
        globs = [os.path.normpath(text).strip("/") for text in _texts(settings, "sdist-exclude")]
        globs += [glob.replace("**/", "") for glob in globs]
        globs += [f"{glob}/*" for glob in globs]

        def kept(names: Iterable[str]) -> set[str]:
            return {name for name in names if not any(fnmatchcase(name, glob) for glob in globs)}

        for name in _ROOT_FILES:
            self._need(name, "Bazel")
        project = Project(self.root, self.watched)
        listed = project.listed()
        names = kept(listed)
        # An sdist came with all that these name.
        for text in [] if project.is_from_sdist else _texts(settings, "sdist-include"):
            names |= kept(project.named(text))
        known = kept(one for name in sorted(names) for one in project.linked(name, names))
        if not listed:
            others = kept(project.unlisted([*self.needed, ".bazelignore"]))
            for name in others:
                with suppress(HostError):
                    self.optional |= kept(project.linked(name, others | names)) - known
        self.files.update({name: self.root / name for name in known | self.optional})
        self.optional.discard(".bazelignore")
        for folder in [] if listed else self._modules:
            if not any(name.startswith(f"{folder}/") for name in known):
                raise HostError(
                    f"git tracks no file of the module in {folder}, so nothing says which may be "
                    "published. Add them to git, or to `sdist-include` in [tool.mlwheel]"
                )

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
        if not is_within(folder, self.root):
            if name != "rules_ml_wheel":
                raise HostError(
                    f"{user} takes {name} from {place.value!s}, which is outside the project and "
                    "so not in the sdist. Move it into the project, or take it from git or a URL"
                )
            inside = _OWN_COPY
            rules = Project(folder, self.watched)
            names = {
                n for n in rules.listed() or rules.files_in(folder) if n.startswith(_OWN_PARTS)
            }
            for own in (one for name in names for one in rules.linked(name, names)):
                self.files[f"{inside}/{own}"] = folder / own
            ignored = self.root / ".bazelignore"
            self.watched.add(ignored)
            before = ignored.read_bytes() + b"\n" if ignored.exists() else b""
            self.rewritten[ignored.name] = before + f"{inside}\n".encode()
        elif not Path(str(place.value)).is_absolute():
            self._modules.append(inside)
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
    document = {
        "files": files,
        "fixed_version": fixed_version,
        "manifest": MANIFEST,
        "needed": listing.needed,
        "optional": sorted(listing.optional),
        "own_copy": _OWN_COPY,
        "problem": problem,
    }
    Path("listing.json").write_text(json.dumps(document))
    sys.stdout.buffer.write(b"\0".join(map(os.fsencode, sorted(listing.watched))))


if __name__ == "__main__":
    run_main(main)
