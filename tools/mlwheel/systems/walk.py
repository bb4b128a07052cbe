"""Follows needed libraries as the loader would. The audit and every plan use this one walk."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar, cast

from mlwheel.formats.native import NativeFile
from mlwheel.systems import search_path
from mlwheel.systems.context import Context, Node, Provider, User

# In the audit, every file is a member.
N = TypeVar("N", bound=Node)

# Given a file, a needed entry and what is loaded under that name: what it gets, or who has it.
WalkStep = Callable[[User, str, User | None], User | Provider | None]


@dataclass
class Loaded(Generic[N]):
    """What happened to one file, whichever others it was loaded through."""

    user: User
    folders: set[str] = field(default_factory=set)
    """Those that it searches."""
    inside: dict[str, N] = field(default_factory=dict)
    """The needed entries that the wheel satisfies, each with the file that does."""
    outside: dict[str, Provider | None] = field(default_factory=dict)
    ways: dict[str, list[set[str]]] = field(default_factory=dict)
    """For each of those, the folders that were searched on each way to the file."""


class Walk(Generic[N]):
    """Starts at each program, extension and library that nothing else in the wheel brings in."""

    def __init__(
        self, context: Context, natives: Mapping[str, NativeFile], step: WalkStep | None = None
    ) -> None:
        self.context, self.natives, self._step = context, natives, step or self._as_it_stands
        self.files: dict[N, Loaded[N]] = {}
        self.processes: dict[str, list[N]] = {}
        """For each file that is loaded first, itself and the files that it brings in."""
        self.names: dict[str, set[str]] = {}
        """For each of those, the names of all that is then loaded, from the wheel or not."""
        # A large library is loaded through many files, and may have hundreds of entries.
        self._own_folders: dict[Node, tuple[str, ...]] = {}
        system = context.system
        self.extensions = [m for m, file in natives.items() if system.is_extension(m, file)]
        needed = {system.key(name) for file in natives.values() for name in file.linkage.needed}
        for member, file in natives.items():
            if file.is_program or member in self.extensions or system.key(member) not in needed:
                self._load(member)
        for member in natives:
            if member not in self.files:
                self._load(member)

    @cached_property
    def essential(self) -> set[N]:
        """The extensions and what they load. Without any, every file."""
        starts = self.extensions or self.processes
        return {node for start in starts for node in self.processes[start]}

    @cached_property
    def in_extensions(self) -> set[str]:
        """The needed entries that one of the wheel's files satisfies after some import."""
        users = (self.files[node].user for node in self.essential if self.extensions)
        names = (n for user in users for n in self.context.system.loaded_as("", user))
        return {self.context.system.folded(name) for name in names if name}

    def _as_it_stands(self, user: User, need: str, known: User | None) -> User | Provider | None:
        if known:
            return known
        found = self.context.system.resolve(user, need, self.context)
        return as_user(found.member, self.natives) if found.member else found.provider

    def _load(self, first: str) -> None:
        """Breadth first. A name that is already loaded is not searched for again."""
        system, start = self.context.system, as_user(first, self.natives)
        queue: deque[tuple[User, tuple[str, ...]]] = deque([(start, ())])
        seen, asked = {start.node: None}, set()
        loaded = {system.folded(name): start for name in system.loaded_as("", start) if name}
        while queue:
            user, inherited = queue.popleft()
            result = self.files.setdefault(cast(N, user.node), Loaded(user))
            linkage, own = user.file.linkage, self._folders_of(user)
            searched, handed_on = system.searched_folders(linkage, own, inherited, self.context)
            user, folders = user._replace(folders=searched), set(searched)
            result.folders |= folders
            for need in linkage.needed:
                target = self._step(user, need, loaded.get(system.folded(need)))
                if isinstance(target, User):
                    result.inside[need] = cast(N, target.node)
                    for name in filter(None, system.loaded_as(need, target)):
                        loaded.setdefault(system.folded(name), target)
                    if target.node not in seen:
                        seen[target.node] = None
                        queue.append((target, handed_on))
                else:
                    result.outside[need] = result.outside.get(need, target) and target
                    # The first file to ask finds it or fails, and the others then have it.
                    result.ways.setdefault(need, []).extend([] if need in asked else [folders])
                    asked.add(need)
        self.processes[first] = cast(list[N], [first, *sorted(seen.keys() - {first}, key=str)])
        self.names[first] = {*loaded, *asked}

    def _folders_of(self, user: User) -> tuple[str, ...]:
        if (node := user.node) not in self._own_folders:
            asked = self.context.asked_folders(node) if isinstance(node, str) else ()
            self._own_folders[node] = (*self.context.system.own_folders(user, self.context), *asked)
        return self._own_folders[node]


def as_user(member: str, natives: Mapping[str, NativeFile]) -> User:
    return User(member, natives[member], search_path.folder_of(member))
