"""A wheel as its loader sees it, once it is installed."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mlwheel.base.advice import advice
from mlwheel.base.errors import InputError
from mlwheel.base.files import folders_above
from mlwheel.formats.native import NativeFile
from mlwheel.providers.table import Providers
from mlwheel.systems import search_path
from mlwheel.systems.python_code import PythonCode

if TYPE_CHECKING:
    from mlwheel.systems.model import System

# A path in the wheel, or a library on this machine.
Node = str | Path

_PREFIX = "/prefix"
_SCHEMES = {"scripts": "bin", "data": "", "headers": "include"}


class Provider(NamedTuple):
    name: str
    is_system: bool = False
    is_certain: bool = True
    """If not, the library is bundled where one is found, and the audit warns."""
    is_replaceable: bool = False
    """Whether the user's own build of the library may take its place."""


SYSTEM = Provider("the system", is_system=True)
PYTHON, GPU_DRIVER = Provider("Python"), Provider("the GPU driver")
USERS, PACKAGE = Provider("users"), Provider("a required package")


class User(NamedTuple):
    """A file that needs libraries."""

    node: Node
    file: NativeFile
    origin: str
    """Its folder."""
    folders: tuple[str, ...] = ()
    """Those that it searches: absolute on the machine, or relative to site-packages."""


@dataclass(frozen=True)
class Shipped:
    """What one file's edit needs to know of the rest of the wheel."""

    members: tuple[str, ...] = ()
    """The native files."""
    differing: tuple[str, ...] = ()
    """Those whose name stands for more than one library."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Maps needed entries to the names that those libraries have in the wheel."""
    uses_rpath: bool | None = None
    """A RUNPATH cuts a library off from the RPATH that it inherits. So in a wheel that uses RPATH,
    a file that gets its first search path gets an RPATH. None leaves the writer to find out."""

    @classmethod
    def among(
        cls, system: "System", members: Iterable[str], are_equal: Callable[[str, str], bool]
    ) -> "Shipped":
        groups = _by_name(system, ordered := tuple(sorted(set(members)))).values()
        differing = (some for some in groups if not all(are_equal(some[0], m) for m in some[1:]))
        return cls(ordered, tuple(member for some in differing for member in some))


@dataclass(frozen=True)
class Context:
    system: "System"
    shipped: Shipped
    providers: Providers
    platform: str = ""
    is_strict: bool = False
    """Whether the system has only what `platform` promises, or all that any such tag does."""
    python: str = ""
    """Such as 3.12."""
    members: Iterable[str] = ()
    code: PythonCode = field(default_factory=PythonCode)
    asked_folders: Callable[[str], Sequence[str]] = lambda _: ()
    """Those that the user adds to a member's search path."""

    def copies(self, need: str) -> Sequence[str]:
        return self._copies.get(self.system.key(need), ())

    def at(self, path: str) -> str | None:
        return self._members.get(self.system.folded(posixpath.normpath(path)))

    def followed(self, entries: Iterable[str], user: User) -> Iterator[str]:
        """Where paths in a file lead, in the form of `User.folders`."""
        for entry in entries:
            if search_path.is_absolute(entry):
                yield entry
            elif isinstance(user.node, Path):
                yield from search_path.followed([entry], user.origin, lambda _: True)
            else:
                origin = posixpath.dirname(self._installed(user.node))
                exists = partial(self._is_folder, origin)
                yield from map(self._relative, search_path.followed([entry], origin, exists))

    def is_build_leak(self, entry: str, user: User) -> bool:
        entry = self.system.in_elf_terms(entry)
        return search_path.is_build_leak(entry, user.origin, self.native_places)

    def is_from_bazel(self, user: User) -> bool:
        """Whether the build led it to its libraries, by paths that it now loses."""
        entries = user.file.linkage.search_path if isinstance(user.node, str) else ()
        return any(self.is_build_leak(entry, user) for entry in entries)

    def chosen(self, user: User, need: str, copies: Sequence[str]) -> str:
        """Which of the wheel's copies of a library to lead a file to."""
        by_folder = {search_path.folder_of(copy): copy for copy in copies}
        asked = self.asked_folders(user.node) if isinstance(user.node, str) else ()
        folders = [folder for folder in by_folder if folder in asked] or list(by_folder)
        if folders[1:] and copies[0] in self.shipped.differing:
            raise InputError(
                f"it needs {need}, and the wheel has different ones in {' and '.join(folders)}. "
                "Leave one out, or add the right folder to its search path "
                f"with {advice(command='--add-runpath', rule='`runpaths`')}"
            )

        def distance(folder: str) -> tuple[int, int, str]:
            shared = posixpath.commonpath([folder, user.origin.lstrip("/")])
            return -len(shared), folder.count("/"), folder

        return by_folder[min(folders, key=distance)]

    @cached_property
    def native_places(self) -> set[str]:
        """The native files, and their folders."""
        members = self.shipped.members
        return {*members, *map(search_path.folder_of, members)}

    @cached_property
    def _copies(self) -> dict[str, list[str]]:
        return _by_name(self.system, self.shipped.members)

    @cached_property
    def _members(self) -> dict[str, str]:
        """A file outside site-packages is there twice, since `folder_of` names it otherwise."""
        return {
            self.system.folded(path): member
            for member in self.shipped.members
            for path in (search_path.installed_path(member) or member, self._path_of(member))
        }

    def _path_of(self, member: str) -> str:
        return self._relative(self._installed(member))

    def _installed(self, member: str) -> str:
        if path := search_path.installed_path(member):
            return f"{self._site}/{path}"
        _, scheme, rest = member.split("/", 2)
        return posixpath.join(_PREFIX, _SCHEMES[scheme], rest)

    @property
    def _site(self) -> str:
        return f"{_PREFIX}/lib/python{self.python}/site-packages"

    @cached_property
    def _relative(self) -> Callable[[str], str]:
        return cache(partial(posixpath.relpath, start=self._site))

    def _is_folder(self, origin: str, path: str) -> bool:
        return f"{origin}/".startswith(path.rstrip("/") + "/") or path in self._folders

    @cached_property
    def _folders(self) -> set[str]:
        return folders_above(map(self._installed, self.members))


def _by_name(system: "System", members: Iterable[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for member in members:
        found.setdefault(system.key(member), []).append(member)
    return found
