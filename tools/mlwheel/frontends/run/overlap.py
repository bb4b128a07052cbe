"""What goes wrong when wheels of several distributions are installed side by side."""

import itertools
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from mlwheel.base.text import listed
from mlwheel.systems.search_path import installed_path
from mlwheel.wheel import open_wheel

_LIBRARY = re.compile(r"lib.*\.so(\.\d+)*")


def overlaps(paths: Iterable[Path]) -> Iterator[str]:
    """One warning for each pair of distributions and kind. Some pairs are never meant to meet."""
    files: dict[str, dict[str, set[str]]] = {}
    for path in paths:
        with open_wheel(path) as wheel:
            digests = files.setdefault(canonicalize_name(wheel.identity.name), {})
            for name, file in wheel.files.items():
                place = installed_path(name) or wheel.path_under("", name)
                digests.setdefault(place, set()).add(file.digest)

    for (one, first), (other, second) in itertools.combinations(sorted(files.items()), 2):
        if shared := sorted(first.keys() & second.keys()):
            yield (
                f"{one} and {other} both install {listed(shared)}. Uninstalling either removes "
                "that for both. Leave it out of one with `exclude`, and make that require the other"
            )
        ours, theirs = _libraries(first), _libraries(second)
        if unlike := sorted(
            n for n in ours.keys() & theirs.keys() if ours[n].isdisjoint(theirs[n])
        ):
            yield (
                f"{one} and {other} have different files named {listed(unlike)}, and a process "
                "uses the first that it loads. Give each library its own `soname`"
            )


def _libraries(files: dict[str, set[str]]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for path, digests in files.items():
        if _LIBRARY.fullmatch(name := posixpath.basename(path)):
            found.setdefault(name, set()).update(digests)
    return found
