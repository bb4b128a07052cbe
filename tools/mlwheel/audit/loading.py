"""Follows NEEDED entries as glibc's loader would, once the wheel is installed."""

import posixpath
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial

from mlwheel.audit.facts import Facts
from mlwheel.native import search_path
from mlwheel.wheel import Wheel

_PREFIX = "/prefix"
_SCHEMES = {"scripts": "bin", "data": "", "headers": "include"}


@dataclass
class Loaded:
    """What happened to one file, whichever others it was loaded through."""

    folders: set[str] = field(default_factory=set)
    """Those that it searches, relative to site-packages."""
    bundled: dict[str, str] = field(default_factory=dict)
    """The NEEDED entries that the wheel itself satisfies, each with the member that does."""
    outside: dict[str, list[set[str]]] = field(default_factory=dict)
    """Each other entry, with the folders that were searched for it on each way to the file."""


@dataclass
class Loading:
    files: dict[str, Loaded] = field(default_factory=dict)
    processes: dict[str, list[str]] = field(default_factory=dict)
    """For each file that is loaded first, itself and the members that it brings in."""
    names: dict[str, set[str]] = field(default_factory=dict)
    """For each of those, the names of all that is then loaded, from the wheel or not."""


def load_all(wheel: Wheel, natives: Mapping[str, Facts]) -> Loading:
    """Starts at each program, extension and library that nothing else in the wheel brings in."""
    loader = _Loader(wheel, natives)
    needed = {posixpath.basename(n) for facts in natives.values() for n in facts.linkage.needed}
    for member, facts in natives.items():
        if facts.is_executable or facts.entry_points or posixpath.basename(member) not in needed:
            loader.load(member)
    for member in natives:
        if member not in loader.result.files:
            loader.load(member)
    return loader.result


class _Loader:
    def __init__(self, wheel: Wheel, natives: Mapping[str, Facts]) -> None:
        python = wheel.identity.python.partition(".")[0]
        self._site = f"{_PREFIX}/lib/python3.{python[3:]}/site-packages"
        self._natives = natives
        self._paths = {member: self._installed(member) for member in natives}
        self._members = {path: member for member, path in self._paths.items()}
        self._folders = {"/"}
        for folder in {posixpath.dirname(self._installed(member)) for member in wheel.files}:
            while folder not in self._folders:
                self._folders.add(folder)
                folder = posixpath.dirname(folder)
        # A large library is loaded through many files, and may have hundreds of entries.
        self._search_paths = {
            member: list(self._followed(dict.fromkeys(facts.linkage.search_path), member))
            for member, facts in natives.items()
        }
        self._relative = cache(partial(posixpath.relpath, start=self._site))
        self.result = Loading()

    def load(self, first: str) -> None:
        """Breadth first. A name that is already loaded is not searched for again."""
        queue: deque[tuple[str, list[str]]] = deque([(first, [])])
        members, names, asked = {first}, {self._natives[first].linkage.soname: first}, set()
        while queue:
            member, inherited = queue.popleft()
            linkage = self._natives[member].linkage
            result = self.result.files.setdefault(member, Loaded())
            own = self._search_paths[member]
            # A RUNPATH hides every RPATH from its own file, and is not handed on.
            handed_on = inherited if linkage.runpath else own + inherited
            searched = own if linkage.runpath else handed_on
            relative = set(map(self._relative, searched))
            result.folders |= relative
            for name in linkage.needed:
                if name not in names and (found := self._find(name, member, searched)):
                    names[name] = found
                    names.setdefault(self._natives[found].linkage.soname, found)
                    if found not in members:
                        members.add(found)
                        queue.append((found, handed_on))
                if name in names:
                    result.bundled[name] = names[name]
                else:
                    # The first file to ask finds it or fails, and the others then have it.
                    ways = result.outside.setdefault(name, [])
                    if name not in asked:
                        ways.append(relative)
                    asked.add(name)
        self.result.processes[first] = [first, *sorted(members - {first})]
        self.result.names[first] = {name for name in (*names, *asked) if name}

    def _find(self, name: str, member: str, folders: list[str]) -> str | None:
        paths = self._followed([name], member) if "/" in name else (f"{f}/{name}" for f in folders)
        return next((self._members[path] for path in paths if path in self._members), None)

    def _followed(self, entries: Iterable[str], member: str) -> Iterator[str]:
        return search_path.followed(entries, posixpath.dirname(self._paths[member]), self._folders)

    def _installed(self, member: str) -> str:
        if path := search_path.installed_path(member):
            return f"{self._site}/{path}"
        _, scheme, rest = member.split("/", 2)
        return posixpath.join(_PREFIX, _SCHEMES[scheme], rest)
