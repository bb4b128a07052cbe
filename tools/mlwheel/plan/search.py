"""Where a library may come from: this machine, or the files that Bazel names."""

import filecmp
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple

from mlwheel.base.advice import advice
from mlwheel.base.errors import InputError, blame
from mlwheel.formats.native import NativeFile
from mlwheel.plan.origins import owners
from mlwheel.systems import HEAD_SIZE, Context, System, User
from mlwheel.wheel.files import blocks_of, digest_of
from mlwheel.wheel.sbom import Origin


class Found(NamedTuple):
    path: Path
    """The same for every name of the file."""
    folder: Path
    """Where it was found, which is its $ORIGIN."""
    is_chosen: bool
    """Whether the file or the user leads to it, and not just the system or the toolchain."""


class NotFoundError(InputError):
    """Its text says where we looked, and the way out."""


class Search:
    """By itself it finds nothing, which serves to prove a tag without bundling."""

    def __init__(self) -> None:
        self.read = cache(read_file)

    def find(self, user: User, need: str, context: Context) -> Found:
        option = "Pass --bundle to search this machine, or --exclude it"
        raise NotFoundError(advice(command=option, rule="Set `bundle`, or list it in `provided`"))

    def origins(self, paths: Sequence[Path]) -> Mapping[Path, Origin]:
        return {}

    def overrides_system(self, user: User, need: str, context: Context) -> bool:
        """Whether the user has chosen a build of a library that every system has."""
        return False

    def may_hold(self, folder: str, name: str) -> bool:
        """Whether a folder of this machine has the library, or nothing can be known of that."""
        return True

    def libraries(self, system: System, path: Path) -> dict[str, NativeFile]:
        """By CPU. There are none in anything but a shared library, such as a linker script."""
        files = self.read(system, path, quickly=True)
        return {file.cpu: file for file in files if file.is_dynamic and not file.is_program}


class MachineSearch(Search):
    """Searches the user's folders, and then as the system's loader does."""

    def __init__(self, more_folders: Sequence[str] = ()) -> None:
        super().__init__()
        self._more_folders = more_folders
        self._listing = cache(_listing)

    def find(self, user: User, need: str, context: Context) -> Found:
        system, refused = context.system, {}
        places = [(Path(folder, Path(need).name), True) for folder in self._more_folders]
        places += system.places(user, need, context)
        for path, is_chosen in places:
            if system.ignores_case:
                path = self._listing(system, path.parent).get(system.folded(path.name), path)
            if path.is_file():
                if user.file.cpu in (cpus := self.libraries(system, real := path.resolve())):
                    return Found(real, path.parent, is_chosen)
                kind = f"for {' and '.join(cpus)}" if cpus else "not a shared library"
                refused[real] = f"{path} is {kind}. "
        folders = ", ".join(dict.fromkeys(str(path.parent) for path, _ in places))
        raise NotFoundError(
            f"Looked in {folders or 'no folder'}. {''.join(refused.values())}"
            "Pass its folder with --library-path, or --exclude it if users bring it themselves"
        )

    def origins(self, paths: Sequence[Path]) -> Mapping[Path, Origin]:
        return owners(paths)

    def overrides_system(self, user: User, need: str, context: Context) -> bool:
        # A process has one C++ runtime, and a folder such as conda's has a copy by the way.
        if context.system.is_all_bound(need):
            return False
        for path in filter(Path.is_file, (Path(folder, need) for folder in self._more_folders)):
            if self.libraries(context.system, path.resolve()):
                places = context.system.places(user, need, context)
                usual = (place for place, is_chosen in places if place.exists() and not is_chosen)
                return not any(map(path.samefile, usual))
        return False

    def may_hold(self, folder: str, name: str) -> bool:
        return Path(folder, name).exists()


@dataclass(frozen=True)
class GivenFile:
    path: Path
    label: str
    license_names: tuple[str, ...] = ()


class GivenFiles(Search):
    """Takes a library by its file name or SONAME, from the graph or else the toolchain."""

    def __init__(self, graph: Sequence[GivenFile], toolchain: Sequence[GivenFile]) -> None:
        super().__init__()
        self._graph, self._toolchain = graph, toolchain

    def find(self, user: User, need: str, context: Context) -> Found:
        for group in (self._graph, self._toolchain):
            matching = self._matching(group, context.system, user.file.cpu, need)
            # A toolchain has some libraries twice, for its own use and for the target.
            for other in matching[1:] if group is self._graph else ():
                if not filecmp.cmp(matching[0].path, other.path, shallow=False):
                    raise InputError(
                        f"{need} could be {matching[0].path} (of {matching[0].label}) or "
                        f"{other.path} (of {other.label}). Give each its own SONAME, or drop one. "
                        "To build one only once, depend on it through `ml_abi_independent`"
                    )
            for file in matching[:1]:
                return Found(file.path, file.path.parent, group is self._graph)
        raise NotFoundError(
            "Looked among the libraries that `deps` links to, in `bundle_from`, and in the C++ "
            "toolchain's files. Add it to `bundle_from`, or to `provided` if users bring it"
        )

    def origins(self, paths: Sequence[Path]) -> Mapping[Path, Origin]:
        files = {file.path: file for file in (*self._toolchain, *self._graph)}
        return {p: Origin(label=files[p].label, licenses=files[p].license_names) for p in paths}

    def overrides_system(self, user: User, need: str, context: Context) -> bool:
        return bool(self._matching(self._graph, context.system, user.file.cpu, need))

    def needed_in_graph(self, system: System) -> set[str]:
        files = (file for one in self._graph for file in self.libraries(system, one.path).values())
        return {need for file in files for need in file.linkage.needed}

    def _matching(
        self, group: Sequence[GivenFile], system: System, cpu: str, need: str
    ) -> list[GivenFile]:
        found = {one: file for one in group if (file := self.libraries(system, one.path).get(cpu))}
        key = system.key(need)
        by_name = [one for one in found if system.key(one.path.name) == key]
        return by_name or [o for o, f in found.items() if system.key(f.linkage.soname or "") == key]


def read_file(system: System, path: Path, *, quickly: bool = False) -> Sequence[NativeFile]:
    with path.open("rb") as file, blame(path):
        return system.read(file, quickly=quickly) if system.is_native(file.read(HEAD_SIZE)) else ()


def marks_of(system: System, stream: IO[bytes]) -> set[str]:
    """Its SHA-256 and any build ids. Two files that share one are the same library."""
    build_ids = {file.build_id for file in system.read(stream, quickly=True)}
    return {digest_of(blocks_of(stream)), *build_ids} - {""}


def _listing(system: System, folder: Path) -> dict[str, Path]:
    return {system.folded(path.name): path for path in sorted(folder.glob("*"))}
