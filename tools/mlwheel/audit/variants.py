"""Resolves the symbols of a variant against the libraries of its own framework release."""

import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from mlwheel.base.errors import blame
from mlwheel.base.globs import matches
from mlwheel.formats.native import NativeFile, is_python_symbol
from mlwheel.systems import System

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


def of_member(
    system: System,
    member: str,
    file: NativeFile,
    own: Mapping[str, Opener],
    releases: Mapping[str, Sequence[str]],
) -> Unresolved | None:
    """`own` has the wheel's libraries, and `releases` the folders with each release's."""
    if not (release := release_of(member, file.entry_points)):
        return None
    paths = (path for folder in releases.get(release, ()) for path in Path(folder).glob("*"))
    given = {system.key(p.name): opener(p) for p in paths if matches(p.name, system.library_globs)}
    return resolve(system, release, file.free_imports, file.linkage.needed, {**given, **own}, own)


def resolve(
    system: System,
    release: str,
    imports: Iterable[str],
    needed: Iterable[str],
    libraries: Mapping[str, Opener],
    bundled: Container[str] = (),
) -> Unresolved:
    """`imports` are the free ones: the linker has seen where each of the others is."""
    missing = {name for name in imports if not is_python_symbol(name)}
    queue, providers = list(map(system.key, needed)), system.providers()
    direct = list(queue)
    read = []
    from_torch: list[str] = []
    for name in queue:
        if name in libraries:
            read.append(name)
            with libraries[name]() as stream, blame(name):
                defined = missing.intersection(system.exports(stream)) if missing else set()
                files = system.read(stream, quickly=True)
            missing -= defined
            from_torch += defined if providers.is_of_torch(name) else ()
            below = [system.key(need) for file in files for need in file.linkage.needed]
            queue += [other for other in below if other not in queue]
            direct += below if name in bundled else ()
    absent = [n for n in dict.fromkeys(direct) if not (n in libraries or system.is_all_bound(n))]
    undefined = sorted(name for name in missing if not system.defines(name, queue, direct, ""))
    return Unresolved(release, undefined, read, absent, sorted(from_torch))
