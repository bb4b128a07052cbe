"""Resolves the symbols of a variant against the libraries of its own framework release."""

import re
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from mlwheel.audit.facts import is_python_symbol
from mlwheel.base.errors import blame
from mlwheel.formats import elf
from mlwheel.formats.elf import symbols
from mlwheel.native import policy, system
from mlwheel.providers.layout import load_layout

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

_VARIANT = re.compile(r"(?:.*/)?([^/]+?)_(\d+(?:_\d+)+)\.so")


@dataclass(frozen=True)
class Unresolved:
    release: str
    """Empty for an extension that is no variant."""
    symbols: list[str]
    """Neither Python's nor defined by a library that the audit was given."""
    read: list[str]
    absent: list[str]
    """What it or a bundled library needs and the audit was not given, which may define them."""
    from_torch: list[str]
    """The others that one of torch's own libraries defines."""


def opener(path: Path) -> Opener:
    return lambda: path.open("rb")


def release_of(member: str, entry_points: Iterable[str]) -> str | None:
    """2.13.0 for a `_core_2_13_0.so` that Python imports as `_core`."""
    parts = _VARIANT.fullmatch(member)
    is_variant = parts and f"PyInit_{parts[1]}" in entry_points
    return parts[2].replace("_", ".") if parts and is_variant else None


def resolve(
    release: str,
    imports: Iterable[str],
    needed: Iterable[str],
    libraries: Mapping[str, Opener],
    bundled: Container[str] = (),
) -> Unresolved:
    """`imports` are the unversioned ones: the linker has seen where each of the others is."""
    missing = {name for name in imports if not is_python_symbol(name)}
    queue = list(needed)
    direct = list(queue)
    read = []
    from_torch: list[str] = []
    for name in queue:
        if name in libraries:
            read.append(name)
            with libraries[name]() as file, blame(name):
                image = elf.Image(file)
                if missing:
                    defined = missing.intersection(symbols.exports(image))
                    missing -= defined
                    from_torch += defined if load_layout("torch").holds_any([name]) else ()
                queue += [other for other in image.linkage.needed if other not in queue]
                if name in bundled:
                    direct += image.linkage.needed
    absent = [
        n for n in dict.fromkeys(direct) if not (n in libraries or policy.is_fully_versioned(n))
    ]
    undefined = sorted(name for name in missing if not system.defines(name, queue, direct))
    return Unresolved(release, undefined, read, absent, sorted(from_torch))
