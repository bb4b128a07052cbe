"""Follows NEEDED entries out of the wheel, to every library that it must carry."""

import itertools
import posixpath
import re
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.base.globs import matches
from mlwheel.bundle.search import Found, NotFoundError, Query, Search, marks_of
from mlwheel.formats.elf import Linkage
from mlwheel.native import policy, search_path
from mlwheel.native.policy import Policy, is_libpython
from mlwheel.native.relink import loses_build_paths, usable_copies
from mlwheel.native.siblings import Siblings, known_to_hold

_ORIGIN = re.compile(r"\$(ORIGIN\b|\{ORIGIN\})")

# A path in the wheel, or a library outside it.
Node = str | Path


@dataclass(frozen=True)
class User:
    """A native file of the wheel, with its other edits applied."""

    cpu: str
    linkage: Linkage
    is_executable: bool
    added_folders: tuple[str, ...]
    """What the edits add to its search path, relative to site-packages."""
    marks: Callable[[], set[str]]
    """Gives what `marks_of` would."""


@dataclass(frozen=True)
class Exemptions:
    """What the wheel takes from elsewhere."""

    policy: Policy
    siblings: Siblings
    excluded: Sequence[str]
    """Globs."""

    def is_system(self, name: str) -> bool:
        return self.policy.has_library(name) or policy.is_glibc(name)

    def provider(self, name: str) -> str:
        """Who brings a library that is not the system's, or "" if the wheel has to."""
        if matches(name, self.excluded):
            return "users"
        if is_libpython(name):
            return "Python"
        if policy.is_gpu_driver(name) or name.startswith("libdrm_amdgpu.so"):
            return "the GPU driver"
        if matches(name, self.siblings.provided) or self.siblings.holding(name):
            return "a required package"
        for _, package in known_to_hold(name):
            if package.preloaded:
                owner = package.distributions[0]
                raise InputError(
                    f"{name} is part of {owner}, and a second copy would clash with the installed "
                    f"one. Make the wheel require {owner}"
                )
        return ""


@dataclass
class Closure:
    found: dict[Path, Found] = field(default_factory=dict)
    needs: dict[Node, dict[str, Path]] = field(default_factory=dict)
    """For each file, the NEEDED entries to bundle."""
    outside: dict[Node, list[str]] = field(default_factory=dict)
    """For each file, the entries that are neither in the wheel nor to be bundled."""
    uses_shipped: set[Node] = field(default_factory=set)
    """The files that need one of the wheel's own libraries."""


def find_closure(
    users: Mapping[str, User],
    shipped: Mapping[str, Sequence[str]],
    exemptions: Exemptions,
    search: Search,
) -> Closure:
    """`shipped` has the folders of the wheel's own libraries, by name."""
    walk = _Walk(users, shipped, exemptions, search)
    # A library of the wheel may count on the file that loads it, so those come first.
    for member in sorted(users, key=lambda member: member.rpartition("/")[2] in walk.asked_for):
        walk.load(member)
    for (node, name), error in walk.missing.items():
        if name not in walk.closure.needs[node]:
            raise error
    return walk.closure


class _Walk:
    def __init__(
        self,
        users: Mapping[str, User],
        shipped: Mapping[str, Sequence[str]],
        exemptions: Exemptions,
        search: Search,
    ) -> None:
        self._users, self._shipped = users, shipped
        self._exemptions, self._search = exemptions, search
        self._members = {member.rpartition("/")[2]: member for member in users}
        self._folders = {folder for folders in shipped.values() for folder in folders}
        self.asked_for = {name for user in users.values() for name in user.linkage.needed}
        self.closure = Closure()
        self.missing: dict[tuple[Node, str], NotFoundError] = {}

    def load(self, first: str) -> None:
        """Breadth first, as the loader does. A name that is already loaded is not searched for."""
        cpu = self._users[first].cpu
        seen: set[Node] = {first}
        loaded: dict[str, Node] = {}
        queue: deque[tuple[Node, tuple[str, ...]]] = deque([(first, ())])
        while queue:
            node, inherited = queue.popleft()
            linkage, own = self._linkage_and_folders(node)
            # A RUNPATH hides every RPATH from its own file, and is not handed on.
            handed_on = inherited if linkage.runpath else own + inherited
            searched = own if linkage.runpath else handed_on
            on_disk = tuple(filter(search_path.is_absolute, searched))
            paths = ((), on_disk) if linkage.runpath else (on_disk, ())
            self.closure.needs.setdefault(node, {})
            outside = self.closure.outside[node] = []
            for name in linkage.needed:
                target: Node | None = None
                query = Query(name, cpu, *paths)
                if self._is_shipped(node, query, searched, loaded):
                    self.closure.uses_shipped.add(node)
                    target = self._members.get(name)
                elif self._is_exempt(node, name):
                    outside.append(name)
                else:
                    target = self._outside_library(node, query, loaded, first)
                if target:
                    loaded.setdefault(name, target)
                    if target not in seen:
                        seen.add(target)
                        queue.append((target, handed_on))

    def _is_shipped(
        self, node: Node, query: Query, searched: Sequence[str], loaded: Mapping[str, Node]
    ) -> bool:
        """Whether the wheel has a copy that the file gets, once its search path is rewritten."""
        name = query.name
        copies = self._shipped.get(name, ())
        if not copies or policy.is_glibc(name):
            return False
        if isinstance(loaded.get(name), str):
            return True
        if reached := [folder for folder in searched if folder in copies]:
            earlier = tuple(filter(search_path.is_absolute, searched[: searched.index(reached[0])]))
            is_asked = isinstance(node, str) and reached[0] in self._users[node].added_folders
            found = (
                None
                if is_asked or not earlier
                else self._another(Query(name, query.cpu, earlier, ()))
            )
            return not (found and str(found.folder) in map(posixpath.normpath, earlier))
        scheme, is_from_bazel = "", False
        if isinstance(node, str):
            scheme = search_path.scheme_of(search_path.folder_of(node))
            is_from_bazel = loses_build_paths(self._users[node].linkage, node, self._folders)
        usable = usable_copies(name, copies, scheme, is_from_bazel)
        if not usable or matches(name, self._exemptions.excluded) or name in loaded:
            return False
        found = self._another(query)
        if found and found.is_chosen:
            return False
        is_required = self._exemptions.siblings.holding(name)
        if (found or is_required) and not is_from_bazel:
            other, option = (
                ("a required package's", "`provided` or --exclude")
                if is_required or not found
                else (found.path, "`bundle_from` or --library-path")
            )
            raise InputError(
                f"{node} needs {name}, which could be {other} or the wheel's different one. "
                f"To take the wheel's, add {usable[0]} to the search path (`runpaths`, or "
                f"--add-runpath). For the other, name it in {option}"
            )
        return True

    def _another(self, query: Query) -> Found | None:
        """A library from outside, if the wheel's only has the same name."""
        try:
            found = self._search.find(query)
        except NotFoundError:
            return None
        own = [
            user for member, user in self._users.items() if member.rpartition("/")[2] == query.name
        ]
        marks = marks_of(found.path)
        return found if own and not any(marks & user.marks() for user in own) else None

    def _is_exempt(self, node: Node, name: str) -> bool:
        if self._exemptions.is_system(name):
            stays_out = policy.is_glibc(name) or matches(name, self._exemptions.excluded)
            return stays_out or not self._search.overrides_system(name)
        is_by_relative_path = isinstance(node, str) and _ORIGIN.match(name)
        return bool(is_by_relative_path or self._exemptions.provider(name))

    def _outside_library(
        self, node: Node, query: Query, loaded: Mapping[str, Node], first: str
    ) -> Node | None:
        name, needs = query.name, self.closure.needs[node]
        if isinstance(known := needs.get(name) or loaded.get(name), Path):
            needs[name] = known
            return known
        try:
            found = self._search.find(query)
        except NotFoundError as error:
            user = first if node == first else f"{node}, which {first} loads,"
            message = f"{user} needs {name}, and none was found for {query.cpu}. {error}"
            self.missing.setdefault((node, name), NotFoundError(message))
            return None
        self.closure.found.setdefault(found.path, found)
        needs[name] = found.path
        return found.path

    def _linkage_and_folders(self, node: Node) -> tuple[Linkage, tuple[str, ...]]:
        """Its search path: absolute folders on this machine, and relative ones in site-packages."""
        if isinstance(node, str):
            user, folder = self._users[node], search_path.folder_of(node)
            places = (
                [entry] if search_path.is_absolute(entry) else search_path.reached([entry], folder)
                for entry in user.linkage.search_path
            )
            return user.linkage, (*itertools.chain(*places), *user.added_folders)
        found = self.closure.found[node]
        origin = str(found.folder.absolute())
        expanded = (_ORIGIN.sub(lambda _: origin, entry) for entry in found.linkage.search_path)
        return found.linkage, tuple(filter(search_path.is_absolute, expanded))
