"""Where dyld finds a library. Paths here are relative to site-packages."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from mlwheel.native import search_path
from mlwheel.native.systems import Shipped, merged

LOADER, RPATH = "@loader_path", "@rpath/"
_PYTHON = re.compile(r"Python[3T]?\.framework/|libpython3[^/]*\.dylib$")


def is_always_there(name: str) -> bool:
    return name.startswith(("/usr/lib/", "/System/Library/")) and "/../" not in name


def is_python(name: str) -> bool:
    return bool(_PYTHON.search(name))


def entry_for(path: str, member: str) -> str:
    """How a member names a file or a folder."""
    return search_path.entry_for(path, search_path.folder_of(member)).replace("$ORIGIN", LOADER, 1)


def expanded(entry: str, folder: str, is_program: bool) -> str | None:
    """None unless the entry starts at the file, which is in that folder."""
    start, _, rest = entry.partition("/")
    is_own = start == LOADER or (is_program and start == "@executable_path")
    return posixpath.normpath(posixpath.join(folder, rest.lstrip("/"))) if is_own else None


def is_build_leak(text: str, member: str, shipped: Shipped) -> bool:
    """For a run path or a needed library. One that leads to the wheel's own files is none."""
    if not search_path.is_build_leak(text):
        return False
    path = expanded(text, search_path.folder_of(member), is_program=False) or "/"
    return not (shipped.at(path) or path in map(search_path.folder_of, shipped.files))


class Search:
    """A library also searches the run paths of every file above it."""

    def __init__(self, shipped: Shipped) -> None:
        self._shipped = shipped
        self._folders = {
            member: set(self._expanded(member, merged(binaries).rpath))
            for member, binaries in shipped.files.items()
        }
        pending, extensions = set(shipped.files), set(shipped.extensions)
        while pending:
            member = pending.pop()
            for name in merged(shipped.files[member]).needed:
                below = self.found(member, name)
                # Python may import an extension before anything else has loaded it.
                if (
                    below
                    and below not in extensions
                    and self._folders[member] - self._folders[below]
                ):
                    self._folders[below] |= self._folders[member]
                    pending.add(below)

    def candidates(self, member: str, name: str) -> list[str]:
        if name.startswith(RPATH):
            paths = (f"{folder}/{name.removeprefix(RPATH)}" for folder in self._folders[member])
            return sorted(map(posixpath.normpath, paths))
        return list(self._expanded(member, [name]))

    def found(self, member: str, name: str) -> str | None:
        return next(filter(None, map(self._shipped.at, self.candidates(member, name))), None)

    def _expanded(self, member: str, entries: Iterable[str]) -> Iterator[str]:
        folder, is_program = (
            search_path.folder_of(member),
            self._shipped.files[member][0].is_program,
        )
        return filter(None, (expanded(entry, folder, is_program) for entry in entries))
