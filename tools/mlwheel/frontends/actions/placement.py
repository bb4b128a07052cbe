"""Moves py_wheel's members from their paths in the repository to their paths in the wheel."""

import posixpath
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.base.globs import matches
from mlwheel.wheel import Packer, Wheel, WheelFile
from mlwheel.wheel.files import blocks_of, digest_of

Renames = tuple[tuple[str, str], ...]


@dataclass(frozen=True, kw_only=True)
class Placement:
    """A source is the path of a file or a folder in the repository."""

    destinations: Mapping[str, tuple[str, ...]]
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    loose: Mapping[str, Path] = field(default_factory=dict)
    """The sources to read from disk, where the base was made for another wheel of a matrix."""
    foreign: tuple[str, ...] = ()
    """The sources that only that other wheel has."""
    in_place: tuple[str, ...] = ()
    """The folders whose destination is final."""
    renames: Renames = ()
    unused_renames: tuple[str, ...] = ()
    """The keys that have moved no file during analysis."""


def placed(base: Wheel, placement: Placement, packer: Packer) -> Iterator[tuple[str, WheelFile]]:
    """Each file with its source. `packer` takes the loose files that the base cannot supply."""
    ignored = {*placement.loose, *placement.foreign, base.dist_info}
    unused = set(placement.unused_renames)
    for source, file in base.files.items():
        is_own_file = source in placement.destinations and source not in ignored
        if is_own_file or not _nearest(source, ignored):
            yield from ((source, file.moved(name)) for name in _names(source, placement, unused))
    for source, path in _loose_files(placement.loose).items():
        if names := _names(source, placement, unused):
            file = _packed(source, path, base.files.get(source), packer)
            yield from ((source, file.moved(name)) for name in names)
    if unused:
        raise InputError(
            f"`renames` has {min(unused)!r}, which moves no file. Give the path after `imports` "
            "and `strip_path_prefixes`, and end a folder in /"
        )


def renamed(member: str, renames: Renames, unused: set[str]) -> str:
    """As in rules/private/wheel/renames.bzl."""
    for old, new in renames:
        if member.startswith(old) if old.endswith("/") else matches(member, [old]):
            unused.discard(old)
            rest = member[len(old) :] if old.endswith("/") else posixpath.basename(member)
            return (new + rest).lstrip("/") if new.endswith("/") else new
    return member


def _nearest(source: str, among: Container[str]) -> str:
    """The source itself or the innermost folder around it, and "" if none is among those."""
    while source and source not in among:
        source = posixpath.dirname(source)
    return source


def _names(source: str, placement: Placement, unused: set[str]) -> list[str]:
    folder = _nearest(source, placement.destinations)
    if folder == source:
        return list(placement.destinations[source])
    # Analysis cannot see into a folder, so its files are placed and filtered here.
    names = (posixpath.join(to, source[len(folder) + 1 :]) for to in placement.destinations[folder])
    if folder not in placement.in_place:
        names = (renamed(name, placement.renames, unused) for name in names)
        names = (name for name in names if matches(name, placement.include))
    return [name for name in names if not matches(name, placement.exclude)]


def _loose_files(loose: Mapping[str, Path]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for source, path in loose.items():
        if path.is_dir():
            files |= _loose_files({f"{source}/{p.name}": p for p in sorted(path.iterdir())})
        # Analysis also names the folders that a generated folder may or may not have.
        elif path.exists() or not _nearest(posixpath.dirname(source), loose):
            files[source] = path
    return files


def _packed(source: str, path: Path, in_base: WheelFile | None, packer: Packer) -> WheelFile:
    with path.open("rb") as file:
        if in_base and in_base.digest == digest_of(blocks_of(file)):
            return in_base
        return packer.pack(source, blocks_of(file))
