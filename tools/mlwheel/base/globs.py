"""The globs that users write for paths in a wheel."""

import fnmatch
from collections.abc import Iterable


def matches(text: str, globs: Iterable[str]) -> bool:
    """`*` and `?` are the only wildcards, and `*` crosses folders, as in the Starlark rules."""
    return any(fnmatch.fnmatchcase(text, glob.replace("[", "[[]")) for glob in globs)
