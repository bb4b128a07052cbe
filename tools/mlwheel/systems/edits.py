"""What is asked of a file, what bundling has found, and what a system makes of that."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from mlwheel.base.errors import InputError
from mlwheel.formats.linkage import Edit
from mlwheel.providers.layout import Layout, check_compatible
from mlwheel.systems import search_path
from mlwheel.systems.context import Node, User
from mlwheel.systems.walk import Loaded, Walk

PathTag = Literal["rpath", "runpath"]


class UnprovedTagError(InputError):
    """The files need more than the tag promises."""


@dataclass(frozen=True)
class Change:
    """What to do beyond cleaning a search path and leading it to the wheel's own libraries."""

    needed: Edit = field(default_factory=Edit)
    directories: tuple[str, ...] = ()
    old_paths: Literal["all", "portable", "none"] = "all"
    """Which entries of its search path it keeps. A bundled library's were for its old place."""
    kept_paths: tuple[str, ...] = ()
    """Entries that it keeps besides."""
    left_alone: tuple[str, ...] = ()
    """The needed entries not to lead to the wheel's file of that name."""

    def keeps(self, entry: str, is_portable: bool) -> bool:
        is_of_the_kind = self.old_paths == "all" or (self.old_paths == "portable" and is_portable)
        return is_of_the_kind or entry in self.kept_paths


@dataclass(frozen=True)
class Relink(Change):
    """With what only the user asks for."""

    layouts: tuple[Layout, ...] = ()
    path_tag: PathTag | None = None
    """None keeps each file's own kind."""
    package_folders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The folders of some libraries in other packages, for a file that needs one."""
    check_copy: Callable[[User, str, str], None] | None = None
    """May refuse to lead a file, for this needed entry, to this member."""

    def __post_init__(self) -> None:
        check_compatible(self.layouts)

    def then(self, change: Change) -> "Relink":
        # The user's edits of needed entries are for the wheel's own files.
        first = Edit() if change.old_paths == "none" else self.needed
        needed, directories = first.then(change.needed), self.directories + change.directories
        return replace(self, **vars(replace(change, needed=needed, directories=directories)))


@dataclass(frozen=True)
class Bundle:
    libraries: Mapping[str, Path] = field(default_factory=dict)
    """The new members, each with its source."""
    changes: Mapping[str, Change] = field(default_factory=dict)
    """By path in the wheel, for those too."""
    hooks: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The Python files that must lead the loader to some paths under site-packages."""
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Closure:
    """All that the wheel's files load, on each CPU."""

    walks: Sequence[Walk[Node]]
    leads: Mapping[Node, Mapping[str, Node]]
    """For each file, the needed entries that an edit must lead somewhere."""
    digests: Mapping[Path, str]
    """The libraries to bundle, each with its SHA-256."""
    distribution: str
    """As file names spell it."""
    members: Collection[str]
    """At least the native files and each __init__ file."""
    asked: Mapping[str, Relink]
    """For the native files that may be edited."""
    may_hold: Callable[[str, str], bool] | None
    """Whether a folder of this machine may have a library. None if nothing is to be bundled."""

    def loaded(self, node: Node) -> list[Loaded[Node]]:
        return [walk.files[node] for walk in self.walks if node in walk.files]

    def bundled_by(self, node: Node) -> dict[str, Path]:
        leads = self.leads.get(node, {})
        return {need: target for need, target in leads.items() if isinstance(target, Path)}

    def folders_of_packages(self, node: Node) -> tuple[str, ...]:
        """Those of the required packages whose libraries it needs. Only bundling adds them."""
        walks = (walk for walk in self.walks if self.may_hold and node in walk.files)
        needs = ((one.context.providers, n) for one in walks for n in one.files[node].outside)
        return tuple(dict.fromkeys(f for table, need in needs for f in table.directories_for(need)))

    def hashed_name(self, path: Path) -> str:
        """A process loads one library of a name, with the dependencies that this copy has.

        So the hash covers those too, or a second wheel would get the first one's build of them.
        """
        below = [path]
        for node in below:
            below += (
                one for one in dict.fromkeys(self.bundled_by(node).values()) if one not in below
            )
        own, others = self.digests[path], sorted({self.digests[node] for node in below[1:]})
        digest = hashlib.sha256(" ".join([own, *others]).encode()).hexdigest()
        stem, dot, rest = path.name.partition(".")
        return f"{stem}-{(digest if others else own)[:8]}{dot}{rest}"


def check_same_scheme(member: str, need: str, target: str) -> None:
    if len({search_path.scheme_of(search_path.folder_of(one)) for one in (member, target)}) > 1:
        raise InputError(
            f"{member} needs {need}, but is installed outside {target}'s folders, so no "
            "relative path is certain. Ship both in a package, and a program behind an entry point"
        )
