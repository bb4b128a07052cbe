"""The names that bundled libraries get, and the edits that follow from them."""

import hashlib
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.base.globs import matches
from mlwheel.bundle.closure import Closure, Exemptions, Node, User
from mlwheel.bundle.search import Search, sha256_of
from mlwheel.formats.elf import Edit
from mlwheel.native import search_path
from mlwheel.native.policy import is_gpu_driver, is_libpython
from mlwheel.native.relink import Neighbours, Relink
from mlwheel.wheel.identity import escaped_name
from mlwheel.wheel.sbom import Component, Origin


@dataclass(frozen=True)
class Library:
    source: Path
    component: Component

    @property
    def member(self) -> str:
        return self.component.member


@dataclass(frozen=True)
class Change:
    """What bundling does to one native file."""

    renamed: Mapping[str, str] = field(default_factory=dict)
    removed: tuple[str, ...] = ()
    directories: tuple[str, ...] = ()
    """Those of the sibling packages that it needs."""
    kept_paths: tuple[str, ...] | None = None
    """If it loses the entries that lead into this machine: the exceptions."""
    from_elsewhere: tuple[str, ...] = ()

    def after(self, asked: Relink) -> Relink:
        renamed, old = self.renamed, asked.needed
        replaced = {name: renamed.get(new, new) for name, new in old.replace_needed.items()}
        needed = Edit(
            add_needed=tuple(renamed.get(name, name) for name in old.add_needed),
            remove_needed=old.remove_needed + self.removed,
            replace_needed={**renamed, **replaced},
        )
        return replace(
            asked,
            needed=needed,
            directories=asked.directories + self.directories,
            old_paths=asked.old_paths if self.kept_paths is None else "portable",
            kept_paths=self.kept_paths or (),
            from_elsewhere=self.from_elsewhere,
        )


@dataclass(frozen=True)
class Bundle:
    libraries: tuple[Library, ...] = ()
    changes: Mapping[str, Change] = field(default_factory=dict)
    """By path in the wheel, for the bundled libraries too."""
    left: Mapping[str, str] = field(default_factory=dict)
    """The libraries that are neither bundled nor the system's, each with who provides it."""
    edits: Mapping[str, Edit] = field(default_factory=dict)
    """For Windows and macOS, in the place of `changes`: all that is to be done to each file."""
    texts: Mapping[str, bytes] = field(default_factory=dict)
    """The Python files that get code to find the libraries."""
    warnings: tuple[str, ...] = ()

    def relink(self, member: str, asked: Relink) -> Relink:
        """The edits that were asked for, followed by the bundle's."""
        if not any(library.member == member for library in self.libraries):
            return self.changes[member].after(asked) if member in self.changes else asked
        # NEEDED edits are for the wheel's own files, and its old search path was for its old place.
        relink = self.changes.get(member, Change()).after(replace(asked, needed=Edit()))
        needed = replace(relink.needed, soname=posixpath.basename(member))
        return replace(relink, needed=needed, old_paths="none")

    @property
    def components(self) -> tuple[Component, ...]:
        return tuple(library.component for library in self.libraries)

    def added_to(self, neighbours: Neighbours) -> Neighbours:
        added = Neighbours.among((library.member for library in self.libraries), uses_rpath=False)
        return replace(neighbours, libraries={**neighbours.libraries, **added.libraries})


def named(
    closure: Closure,
    distribution: str,
    users: Mapping[str, User],
    exemptions: Exemptions,
    search: Search,
) -> Bundle:
    digests = {path: sha256_of(path) for path in closure.found}
    folder = f"{escaped_name(distribution)}.libs"
    members = {path: f"{folder}/{new_name(path, closure.needs, digests)}" for path in closure.found}
    origins = search.origins(sorted(members))
    libraries = {
        member: Library(
            path,
            Component(
                member=member,
                name=path.name,
                sha256=digests[path],
                origin=origins.get(path, Origin()),
                needs=tuple(sorted({members[other] for other in closure.needs[path].values()})),
            ),
        )
        for path, member in members.items()
    }

    changes = {}
    for node, needs in closure.needs.items():
        member = members[node] if isinstance(node, Path) else node
        if needs and search_path.installed_path(member) is None:
            raise InputError(
                f"{member} needs {min(needs)}, but is installed outside site-packages, where no "
                "relative path to a bundled library is certain. Ship it in a package, behind an "
                "entry point"
            )
        outside = closure.outside[node]
        # The interpreter has its symbols. A program that embeds Python does need the library.
        is_program = isinstance(node, str) and users[node].is_executable
        folders = (d for name in outside for d in exemptions.siblings.directories_for(name))
        brought = tuple(name for name in outside if matches(name, exemptions.excluded))
        entries = users[node].linkage.search_path if isinstance(node, str) else ()
        # An entry such as /opt/rocm/lib is for users' machines too. A driver's leads to a stub.
        installed = [name for name in brought if not is_gpu_driver(name)]
        kept = [e for e in entries if any(search.may_hold(e, name) for name in installed)]
        uses_own = bool(needs) or node in closure.uses_shipped
        is_portable = all(map(search_path.is_portable, search_path.cleaned(entries)))
        change = Change(
            renamed={name: posixpath.basename(members[path]) for name, path in needs.items()},
            removed=() if is_program else tuple(filter(is_libpython, outside)),
            directories=tuple(dict.fromkeys(folders)),
            kept_paths=None
            if is_portable
            else ()
            if uses_own
            else tuple(filter(search_path.is_absolute, kept)),
            from_elsewhere=brought,
        )
        if change != Change():
            changes[member] = change

    others = sorted({name for names in closure.outside.values() for name in names})
    left = {name: exemptions.provider(name) for name in others if not exemptions.is_system(name)}
    ordered = tuple(library for _, library in sorted(libraries.items()))
    return Bundle(ordered, changes, {name: who for name, who in left.items() if who})


def new_name(
    path: Path, needs: Mapping[Node, Mapping[str, Path]], digests: Mapping[Path, str]
) -> str:
    """A process loads one library of a name, with the dependencies that this copy has.

    So the hash covers those too, or a second wheel would get the first one's build of them.
    """
    below: list[Node] = [path]
    for node in below:
        below += (other for other in dict.fromkeys(needs[node].values()) if other not in below)
    others = sorted({digests[Path(node)] for node in below[1:]})
    digest = hashlib.sha256(" ".join([digests[path], *others]).encode()).hexdigest()
    stem, dot, rest = path.name.partition(".")
    return f"{stem}-{(digest if others else digests[path])[:8]}{dot}{rest}"
