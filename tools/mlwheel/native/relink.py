"""Turns what was asked for into the edit of one file."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from mlwheel.base.errors import InputError
from mlwheel.base.globs import matches
from mlwheel.formats.elf import OPENERS, Edit, Image, Linkage, Spliced, apply_edit, symbols
from mlwheel.native import policy, search_path
from mlwheel.providers.layout import Layout, check_compatible

PathTag = Literal["rpath", "runpath"]


@dataclass(frozen=True)
class Relink:
    """What to do beyond cleaning the search path and leading it to the wheel's own libraries."""

    needed: Edit = field(default_factory=Edit)
    directories: tuple[str, ...] = ()
    layouts: tuple[Layout, ...] = ()
    path_tag: PathTag | None = None
    """None keeps each file's own kind."""
    old_paths: Literal["all", "portable", "none"] = "all"
    """Which entries of its search path a file keeps. The portable ones start at $ORIGIN."""
    kept_paths: tuple[str, ...] = ()
    """Entries that it keeps besides."""
    from_elsewhere: tuple[str, ...] = ()
    """The libraries that users bring, even if the wheel has a file of that name."""
    homes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The folders of some libraries in other packages, for a file that needs one."""
    check_copy: Callable[[Image, str, str], None] | None = None
    """May refuse to lead a file to the wheel's library of this name, in this folder."""

    def __post_init__(self) -> None:
        check_compatible(self.layouts)


@dataclass(frozen=True)
class Neighbours:
    """What one file's edit needs to know of the rest of the wheel."""

    libraries: Mapping[str, Sequence[str]]
    """For each file name, the installed folders that have it."""
    uses_rpath: bool
    """A RUNPATH cuts a library off from the RPATH that it inherits. So in a wheel that uses RPATH,
    a file that gets its first search path gets an RPATH."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Maps names in NEEDED to the names that those libraries have in the wheel."""
    differing: Sequence[str] = ()
    """The names that stand for more than one library."""

    @classmethod
    def among(
        cls,
        natives: Iterable[str],
        *,
        uses_rpath: bool,
        aliases: Mapping[str, str] | None = None,
        are_equal: Callable[[str, str], bool] = lambda *_: True,
    ) -> "Neighbours":
        members: dict[str, list[str]] = {}
        for member in sorted(set(natives)):
            members.setdefault(posixpath.basename(member), []).append(member)
        return cls(
            {name: list(map(search_path.folder_of, some)) for name, some in members.items()},
            uses_rpath,
            aliases or {},
            [
                n
                for n, (first, *rest) in members.items()
                if not all(are_equal(first, m) for m in rest)
            ],
        )

    @cached_property
    def folders(self) -> set[str]:
        return {folder for folders in self.libraries.values() for folder in folders}


def plan_edit(image: Image, member: str, relink: Relink, neighbours: Neighbours) -> Edit:
    old = image.linkage
    if old.soname and policy.is_loader(old.soname):
        # glibc's loader aborts if it has a search path of its own.
        return Edit()
    renames = {**neighbours.aliases, **relink.needed.replace_needed}
    edit = replace(relink.needed, replace_needed=renames)
    needed = edit.applied_to(old).needed
    place = search_path.folder_of(member), neighbours.folders
    entries = _kept(search_path.cleaned(old.search_path, *place), relink)
    entries += _missing_entries(image, member, needed, entries, relink, neighbours)

    tag = relink.path_tag or _path_tag(old) or ("rpath" if neighbours.uses_rpath else "runpath")
    if tag == "rpath":
        return replace(edit, rpath=tuple(entries), runpath=())
    ignored = (
        _kept(search_path.cleaned(old.rpath, *place), relink) if old.runpath and entries else []
    )
    return replace(edit, rpath=tuple(ignored), runpath=tuple(entries))


def relinked(image: Image, member: str, relink: Relink, neighbours: Neighbours) -> Spliced | None:
    """The edited file, or None if it is right as it is."""
    if not image.is_dynamic:
        return None
    return apply_edit(image, plan_edit(image, member, relink, neighbours))


def check_only(globs: Iterable[str], natives: Sequence[str], kind: str = "dynamic ELF") -> None:
    for glob in globs:
        if not any(matches(name, [glob]) for name in natives):
            raise InputError(f"no {kind} file has a path that matches {glob!r}")


def uses_rpath(linkage: Linkage) -> bool:
    return _path_tag(linkage) == "rpath"


def _kept(entries: list[str], relink: Relink) -> list[str]:
    if relink.old_paths != "portable":
        return entries if relink.old_paths == "all" else []
    return [
        entry for entry in entries if search_path.is_portable(entry) or entry in relink.kept_paths
    ]


def _path_tag(linkage: Linkage) -> PathTag | None:
    return "runpath" if linkage.runpath else "rpath" if linkage.rpath else None


def _missing_entries(
    image: Image,
    member: str,
    needed: Sequence[str],
    entries: Sequence[str],
    relink: Relink,
    neighbours: Neighbours,
) -> list[str]:
    origin = search_path.folder_of(member)
    scheme, reached = search_path.scheme_of(origin), search_path.reached(entries, origin)
    asked = () if scheme else relink.directories
    is_from_bazel = loses_build_paths(image.linkage, member, neighbours.folders)
    wanted: list[str] = []
    for name in needed:
        if _comes_from_the_system(name, is_from_bazel) or name in relink.from_elsewhere:
            continue
        copies = neighbours.libraries.get(name, ())
        folders = [folder for folder in copies if search_path.scheme_of(folder) == scheme]
        if scheme and not (folders or entries) and not all(map(search_path.scheme_of, copies)):
            raise InputError(
                f"it needs the wheel's {name}, but is installed outside site-packages, where "
                "no relative path to that is certain. Ship it in a package, behind an entry point"
            )
        usable = usable_copies(name, copies, scheme, is_from_bazel)
        if usable and not reached.union(wanted, asked).intersection(usable):
            if usable[1:] and name in neighbours.differing:
                raise InputError(
                    f"it needs {name}, and the wheel has different ones in {' and '.join(usable)}. "
                    "Leave one out, or add the right folder to its search path "
                    "(`runpaths`, or --add-runpath)"
                )
            wanted.append(_nearest(usable, origin))
            if relink.check_copy:
                relink.check_copy(image, name, wanted[-1])
    wanted += asked
    if not scheme:
        wanted += [folder for name in needed for folder in relink.homes.get(name, ())]
    opens_libraries = relink.layouts and symbols.uses_any(image, OPENERS)
    for layout in () if scheme else relink.layouts:
        if opens_libraries or layout.holds_any(needed):
            wanted += layout.directories
    return [search_path.entry_for(f, origin) for f in dict.fromkeys(wanted) if f not in reached]


def loses_build_paths(linkage: Linkage, member: str, folders: Collection[str]) -> bool:
    origin = search_path.folder_of(member)
    return any(search_path.is_build_leak(entry, origin, folders) for entry in linkage.search_path)


def usable_copies(name: str, copies: Sequence[str], scheme: str, is_from_bazel: bool) -> list[str]:
    """The folders of the wheel to which a file in that scheme may be led for a library."""
    folders = [folder for folder in copies if search_path.scheme_of(folder) == scheme]
    # A file that lost no entry may get one of several copies through an RPATH that it
    # inherits, and a guess could change which.
    is_safe = len(folders) == 1 or is_from_bazel
    return folders if is_safe and not _comes_from_the_system(name, is_from_bazel) else []


def _comes_from_the_system(library: str, is_from_bazel: bool) -> bool:
    """Even if the wheel has a copy, which may be mere data, as in a sysroot, or a stub."""
    if policy.is_gpu_driver(library):
        return True
    return policy.is_glibc(library) or (not is_from_bazel and policy.is_on_every_system(library))


def _nearest(folders: Sequence[str], origin: str) -> str:
    def distance(folder: str) -> tuple[int, int, str]:
        shared = posixpath.commonpath([folder, origin])
        return -len(shared), folder.count("/"), folder

    return min(folders, key=distance)
