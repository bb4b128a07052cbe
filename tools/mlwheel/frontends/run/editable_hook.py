"""Runs at Python's start, where an editable tree of rules_ml_wheel is installed."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder


class TreeFirst:
    """In the project's folder, Python would find a package's sources, without its native files."""

    def __init__(self, tree: str) -> None:
        self._tree, self._packages = tree, _names(tree, "packages")

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._tree]) if name in self._packages else None


def link_siblings(tree: str, site_packages: str) -> None:
    """Native files look for packages such as nvidia beside their own, which is now in the tree."""
    for name in _names(tree, "siblings"):
        link, target = os.path.join(tree, name), os.path.join(site_packages, name)
        if os.path.islink(link) and os.readlink(link) != target:
            os.unlink(link)
        if not os.path.lexists(link):
            os.symlink(target, link)


def start(import_path: list[bytes]) -> None:
    tree, *_ = folders = list(map(os.fsdecode, import_path))
    sys.path += [folder for folder in folders if folder not in sys.path]
    # The tree may be deleted or read-only, and Python must start all the same.
    with suppress(OSError):
        sys.meta_path.insert(0, TreeFirst(tree))
        # Again, because uv installs from another environment than this one.
        link_siblings(tree, os.path.dirname(__file__))


def _names(tree: str, kind: str) -> list[str]:
    with open(os.path.join(tree, ".ml_wheel", kind), encoding="utf-8") as file:
        return file.read().splitlines()
