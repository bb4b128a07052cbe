"""Where a library may come from: this machine, or the files that Bazel names."""

import filecmp
import hashlib
import os
import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Protocol

from mlwheel.base.errors import InputError, blame
from mlwheel.bundle import packages
from mlwheel.formats import elf
from mlwheel.formats.elf import machine
from mlwheel.native import policy
from mlwheel.wheel.sbom import Origin

_CACHE = Path("/etc/ld.so.cache")
_CACHE_MAGIC = b"glibc-ld.so.cache1.1"
_CACHE_HEADER = struct.Struct("=20sI24x")
_CACHE_ENTRY = struct.Struct("=4xII4xQ")
_DEFAULT_FOLDERS = (
    *("/lib/{cpu}-linux-gnu", "/usr/lib/{cpu}-linux-gnu"),
    *("/lib64", "/usr/lib64", "/lib", "/usr/lib", "/usr/local/lib"),
)


@dataclass(frozen=True)
class Found:
    path: Path
    """The same for every name of the file."""
    folder: Path
    """Where it was found, which is its $ORIGIN."""
    linkage: elf.Linkage
    is_chosen: bool
    """Whether the file or the user leads to it, and not just the system or the toolchain."""


@dataclass(frozen=True)
class Query:
    name: str
    cpu: str
    rpath: tuple[str, ...]
    """The folders on this machine that the file and those above it search first."""
    runpath: tuple[str, ...]


class NotFoundError(InputError):
    """Its text says where we looked, and the way out."""


class Search(Protocol):
    def find(self, query: Query) -> Found: ...

    def origins(self, paths: Sequence[Path]) -> Mapping[Path, Origin]: ...

    def overrides_system(self, name: str) -> bool:
        """Whether the user has chosen a build of a library that every system has."""
        return False

    def may_hold(self, folder: str, name: str) -> bool:
        """Whether a folder of this machine has the library, or nothing can be known of that."""
        return True


class SystemSearch(Search):
    """Searches the user's folders, and then as glibc's loader does."""

    def __init__(self, more_folders: Sequence[str] = ()) -> None:
        self.more_folders = more_folders
        variable = os.environ.get("LD_LIBRARY_PATH")
        self._from_variable = (
            [part or "." for part in re.split("[:;]", variable)] if variable else []
        )
        self._read = cache(_read)

    def find(self, query: Query) -> Found:
        first = [*self.more_folders, *query.rpath, *self._from_variable, *query.runpath]
        if "/" in query.name:
            name = Path(query.name)
            paths = chosen = [*(Path(folder, name.name) for folder in self.more_folders), name]
            places = list(map(str, paths))
        else:
            chosen = [Path(folder, query.name) for folder in first]
            paths = [*chosen, *self._of_the_system(query.name, query.cpu)]
            places = [*first, str(_CACHE), *(f.format(cpu=query.cpu) for f in _DEFAULT_FOLDERS)]
        refused = {}
        for path in filter(os.path.isfile, paths):
            cpu, linkage = self._read(real := path.resolve())
            if cpu == query.cpu:
                return Found(real, path.parent, linkage, path in chosen)
            refused[real] = f"{path} is {f'for {cpu}' if cpu else 'not a shared library'}. "
        raise NotFoundError(
            f"Looked in {', '.join(dict.fromkeys(places))}. {''.join(refused.values())}"
            "Pass its folder with --library-path, or --exclude it if users bring it themselves"
        )

    def origins(self, paths: Sequence[Path]) -> Mapping[Path, Origin]:
        return packages.owners(paths)

    def overrides_system(self, name: str) -> bool:
        # A process has one C++ runtime, and a folder such as conda's has a copy by the way.
        if policy.is_fully_versioned(name):
            return False
        for path in filter(Path.is_file, (Path(folder, name) for folder in self.more_folders)):
            if cpu := self._read(path.resolve())[0]:
                return not any(
                    map(path.samefile, filter(Path.exists, self._of_the_system(name, cpu)))
                )
        return False

    def may_hold(self, folder: str, name: str) -> bool:
        return Path(folder, name).exists()

    def _of_the_system(self, name: str, cpu: str) -> list[Path]:
        defaults = (Path(folder.format(cpu=cpu), name) for folder in _DEFAULT_FOLDERS)
        return [*self._cached.get(name, []), *defaults]

    @cached_property
    def _cached(self) -> dict[str, list[Path]]:
        listed: dict[str, list[Path]] = {}
        for name, path in _cache_entries(_CACHE.read_bytes() if _CACHE.exists() else b""):
            listed.setdefault(name, []).append(Path(path))
        return listed


class NoSearch(Search):
    """For proving a tag without bundling."""

    def find(self, query: Query) -> Found:
        raise NotFoundError("Pass --bundle to search this machine, or --exclude it")

    def origins(self, paths: Sequence[Path]) -> Mapping[Path, Origin]:
        return {}


@dataclass(frozen=True)
class GivenFile:
    path: Path
    label: str
    license_names: tuple[str, ...] = ()


class GivenFiles(Search):
    """Takes a library by its file name or SONAME, from the graph or else the toolchain."""

    def __init__(self, graph: Sequence[GivenFile], toolchain: Sequence[GivenFile]) -> None:
        self._graph, self._groups = graph, (graph, toolchain)
        self._read = cache(_read)

    def find(self, query: Query) -> Found:
        name = query.name.rpartition("/")[2]
        for group in self._groups:
            suitable = [file for file in group if self._read(file.path)[0] == query.cpu]
            matching = [file for file in suitable if file.path.name == name] or [
                file for file in suitable if self._read(file.path)[1].soname == name
            ]
            # A toolchain has some libraries twice, for its own use and for the target.
            for other in matching[1:] if group is self._graph else ():
                if not filecmp.cmp(matching[0].path, other.path, shallow=False):
                    raise InputError(
                        f"{name} could be {matching[0].path} (of {matching[0].label}) or "
                        f"{other.path} (of {other.label}). Give each its own SONAME, or drop one. "
                        "To build one only once, depend on it through `ml_abi_independent`"
                    )
            for file in matching[:1]:
                return Found(
                    file.path, file.path.parent, self._read(file.path)[1], group is self._graph
                )
        raise NotFoundError(
            "Looked among the libraries that `deps` links to, in `bundle_from`, and in the C++ "
            "toolchain's files. Add it to `bundle_from`, or to `provided` if users bring it"
        )

    def origins(self, paths: Sequence[Path]) -> Mapping[Path, Origin]:
        files = {file.path: file for group in reversed(self._groups) for file in group}
        return {p: Origin(label=files[p].label, licenses=files[p].license_names) for p in paths}

    def overrides_system(self, name: str) -> bool:
        return any(name in (f.path.name, self._read(f.path)[1].soname) for f in self._graph)

    def needed_in_graph(self) -> set[str]:
        return {name for file in self._graph for name in self._read(file.path)[1].needed}


def marks_of(path: Path) -> set[str]:
    """Its SHA-256 and any build id. Two files that share one are the same library."""
    with path.open("rb") as file, blame(path):
        is_elf = elf.is_loadable(file.read(elf.HEAD_SIZE))
        return {sha256_of(path), machine.build_id(elf.Image(file)) if is_elf else ""} - {""}


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read(path: Path) -> tuple[str, elf.Linkage]:
    """The CPU is "" for anything but a shared library, such as a linker script."""
    with path.open("rb") as file, blame(path):
        if elf.is_loadable(file.read(elf.HEAD_SIZE)):
            image = elf.Image(file)
            if image.is_dynamic and not machine.is_executable(image):
                return machine.cpu(image), image.linkage
    return "", elf.Linkage()


def _cache_entries(content: bytes) -> Iterator[tuple[str, str]]:
    # Before glibc 2.32, a table in an older format comes first.
    _, magic, rest = content.partition(_CACHE_MAGIC)
    table = magic + rest

    def text(at: int) -> str:
        return os.fsdecode(table[at : table.index(0, at)])

    for index in range(_CACHE_HEADER.unpack_from(table)[1] if table else 0):
        at = _CACHE_HEADER.size + index * _CACHE_ENTRY.size
        name, path, capabilities = _CACHE_ENTRY.unpack_from(table, at)
        # A build for this machine's own CPU would not run on everyone's.
        if not capabilities:
            yield text(name), text(path)
