"""What bundling for Windows and for macOS share: following needs out of the wheel."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mlwheel.base.errors import InputError, blame
from mlwheel.bundle.closure import Node
from mlwheel.bundle.plan import Library
from mlwheel.bundle.search import sha256_of
from mlwheel.formats.binary import Binary
from mlwheel.formats.linkage import Edit
from mlwheel.native import search_path
from mlwheel.native.systems import Shipped, System, merged
from mlwheel.wheel import Identity, Wheel
from mlwheel.wheel.sbom import Component, Origin


@dataclass(frozen=True)
class Job:
    system: System
    wheel: Wheel
    identity: Identity
    shipped: Shipped
    """With the needed libraries that were asked for."""
    selected: Sequence[str]
    asked: Edit
    directories: Sequence[str]
    """To search, relative to site-packages."""
    search: Sequence[str] | None
    """More folders of this machine to bundle from, or None to bundle nothing."""

    def chosen(self, user: Node, name: str, copies: Sequence[str]) -> str:
        """Which of the wheel's copies of a library to lead a file to."""
        asked = [copy for copy in copies if search_path.folder_of(copy) in self.directories]
        if len({self.wheel.files[copy].digest for copy in asked or copies}) > 1:
            raise InputError(
                f"{user} needs {name}, which could be {' or '.join(copies)}. "
                "Name the folder with --add-runpath, or leave one out"
            )
        return (asked or copies)[0]


@dataclass
class Outside:
    job: Job
    files: dict[Path, Sequence[Binary]] = field(default_factory=dict)
    needs: dict[Node, dict[str, Path]] = field(default_factory=dict)
    left: dict[str, str] = field(default_factory=dict)

    def follow(
        self,
        is_settled: Callable[[Node, str], bool],
        places: Callable[[Node, str], Iterable[Path]],
        provider_if_absent: Callable[[str], str] = lambda _: "",
    ) -> None:
        queue: list[Node] = [] if self.job.search is None else [*self.job.selected]
        for node in queue:
            self.needs[node], binaries = {}, self.binaries(node)
            for name in merged(binaries).needed:
                if is_settled(node, name):
                    continue
                users = [one for one in binaries if name in one.linkage.needed]
                provider = self.job.shipped.provider(name)
                tried = [] if provider else list(places(node, name))
                if path := self._first(tried, {one.cpu for one in users}):
                    queue += [] if path in queue else [path]
                    self.needs[node][name] = path
                elif provider := provider or provider_if_absent(name):
                    self.left[name] = provider
                elif not all(name in one.optional for one in users):
                    cpus = " and ".join(one.cpu for one in users)
                    folders = ", ".join(dict.fromkeys(str(path.parent) for path in tried))
                    raise InputError(
                        f"{node} needs {name}, and none was found for "
                        f"{cpus}. Looked in {folders or 'no folder'}. "
                        "Pass its folder with --library-path, or --exclude it if users bring it"
                    )
        used = {path for needs in self.needs.values() for path in needs.values()}
        self.files = {path: found for path, found in self.files.items() if path in used}

    def binaries(self, node: Node) -> Sequence[Binary]:
        return self.files[node] if isinstance(node, Path) else self.job.shipped.files[node]

    def library(self, path: Path, member_of: Mapping[Path, str]) -> Library:
        needs = tuple(sorted({member_of[other] for other in self.needs[path].values()}))
        return Library(
            path, Component(member_of[path], path.name, sha256_of(path), Origin(), needs)
        )

    def _first(self, paths: Iterable[Path], cpus: set[str]) -> Path | None:
        form = self.job.system.format
        for path in (path.resolve() for path in paths if path.is_file()):
            if path not in self.files:
                with path.open("rb") as file, blame(path):
                    self.files[path] = form.read(file) if form.is_loadable(file.read(32)) else []
            if cpus <= {one.cpu for one in self.files[path]}:
                return path
        return None
