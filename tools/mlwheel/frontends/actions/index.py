"""Names the wheel's libraries as their users do, and makes the plan that each pack action follows.

A SONAME is not known during analysis. The result changes only when names do, so relinking one
library does not make the others pack again.
"""

import filecmp
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mlwheel.base.errors import blame
from mlwheel.base.globs import matches
from mlwheel.formats.linkage import Edit, Linkage
from mlwheel.formats.native import NativeFile
from mlwheel.frontends.actions.json_files import save
from mlwheel.frontends.actions.metadata import own_requirements
from mlwheel.frontends.actions.placement import Renames, renamed
from mlwheel.frontends.actions.project import read_project
from mlwheel.frontends.actions.request import BundleRequest, MetadataRequest, RelinkRequest
from mlwheel.plan.planner import Plan, plan
from mlwheel.plan.request import Request, Source
from mlwheel.plan.search import marks_of, read_file
from mlwheel.systems import Relink, Shipped, System, search_path
from mlwheel.wheel import Headers
from mlwheel.wheel.requirements import admitted_pythons


@dataclass(frozen=True)
class Index:
    plan: Plan
    renames: Mapping[str, str]
    """The new names of libraries."""
    unused: list[str]
    """The libraries to leave out, since nothing links to them or users bring them."""
    drivers: list[str]
    """The SONAMEs of the GPU drivers among those."""
    linked_folders: Mapping[str, tuple[str, ...]]
    """For a member, where its own library is if the wheel has several of that name."""

    def relink(self, member: str, asked: Relink) -> Relink:
        folders = (*self.linked_folders.get(member, ()), *asked.directories)
        return self.plan.relink(
            self.renames.get(member, member), replace(asked, directories=folders)
        )


@dataclass(frozen=True)
class _BundleRequest(BundleRequest):
    metadata: MetadataRequest
    tags: Mapping[str, str]


@dataclass(frozen=True)
class IndexRequest:
    aliases: Mapping[str, str]
    distribution: str
    exclude: tuple[str, ...]
    files: tuple[tuple[str, Path], ...]
    linked_only: tuple[str, ...]
    """The members that no attribute lists."""
    links: Mapping[str, tuple[str, ...]]
    """For a member, the listed members that the build linked it to."""
    optional: tuple[str, ...]
    output: Path
    provided: tuple[str, ...]
    system: System
    bundle: _BundleRequest | None = None
    initialisers: tuple[str, ...] = ()
    needed: Mapping[str, Edit] = field(default_factory=dict)
    """The edits of each member's own rule."""
    relink: RelinkRequest = field(default_factory=RelinkRequest)
    renames: Renames = ()


@dataclass(frozen=True)
class _Native:
    member: str
    source: Path
    slices: Sequence[NativeFile]

    @property
    def linkage(self) -> Linkage:
        return Linkage.merged([one.linkage for one in self.slices])

    @property
    def name(self) -> str:
        """As in the needed entries of its users, without any folder."""
        return posixpath.basename(self.linkage.soname or self.member)


def run(request: IndexRequest) -> None:
    system, candidates = request.system, list(_candidates(request))
    natives = [
        _Native(member, path, slices)
        for member, path in candidates
        if (slices := read_file(system, path, quickly=True))
    ]
    needs = {need for native in natives for need in native.linkage.needed}
    needs |= request.bundle.search.needed_in_graph(system) if request.bundle else set()
    needed = set(map(posixpath.basename, needs))
    unused = [name for name in request.optional if posixpath.basename(name) not in needed]
    drivers = [one for one in natives if system.is_driver(one.name) and one.name in needed]
    unused += (one.member for one in drivers)
    unused += (one.member for one in natives if _is_supplied(one, natives, request))
    natives = [native for native in natives if native.member not in unused]
    renames = _renames(natives, needed - request.aliases.keys())
    by_name = {renames.get(native.member, native.member): native for native in natives}
    shipped = replace(
        Shipped.among(system, by_name, lambda a, b: _are_same(system, by_name[a], by_name[b])),
        aliases=request.aliases,
        uses_rpath=any(native.linkage.uses_rpath for native in natives),
    )
    contested = {n.member for n in natives if renames.get(n.member, n.member) in shipped.differing}
    linked_folders = {
        member: folders
        for member, others in request.links.items()
        if (folders := tuple(search_path.folder_of(one) for one in others if one in contested))
    }
    # Without its version, the name is that of a link which many machines lack.
    sonames = sorted({one.name for one in drivers if not one.name.endswith(".so")})
    index = Index(Plan(), renames, unused, sonames, linked_folders)

    source = Source(
        system=system,
        shipped=shipped,
        files={name: native.slices for name, native in by_name.items()},
        opened=lambda member: by_name[member].source.open("rb"),
        members={*request.initialisers, *(member for member, _ in candidates)},
        distribution=request.distribution,
    )
    edits, asked = request.relink, {}
    for name, native in by_name.items():
        own = edits.for_member(native.member, request.needed.get(native.member))
        asked[name] = index.relink(native.member, own)
    if bundle := request.bundle:
        pythons = admitted_pythons(bundle.tags["python"], bundle.tags["abi"])
        platform, metadata = bundle.tags["platform"], _metadata(bundle, edits)
        source = replace(source, platform=platform, pythons=pythons, metadata=metadata)
    bundling = bundle.bundling if bundle else None
    planned = plan(source, Request(edits.edits, edits.only, True, bundling, by_member=asked))
    save(replace(index, plan=planned), request.output, sort_keys=True)


def _metadata(bundle: _BundleRequest, relink: RelinkRequest) -> Headers:
    """As far as the wheel's requirements can be known before it is assembled."""
    project = read_project(bundle.metadata).metadata
    required = project.values("Requires-Dist") + own_requirements(bundle.metadata)
    libraries = dict.fromkeys(relink.linked.versions, ())
    metadata = project.with_values("Requires-Dist", required)
    return relink.linked.required_by(metadata, libraries, bundle.provided)


def _are_same(system: System, *natives: _Native) -> bool:
    marks = []
    for native in natives:
        with native.source.open("rb") as file, blame(native.source):
            marks.append(marks_of(system, file))
    return bool(set.intersection(*marks))


def _is_supplied(native: _Native, natives: list[_Native], request: IndexRequest) -> bool:
    """Whether a library that is only linked to comes from users, or from a listed copy of it."""
    if native.member not in request.linked_only:
        return False
    name = posixpath.basename(native.member)
    listed = (one for one in natives if one.member not in request.linked_only)
    copies = (one for one in listed if posixpath.basename(one.member) == name)
    is_copied = any(_are_same(request.system, native, copy) for copy in copies)
    return is_copied or request.system.is_named(native.name, request.provided)


def _candidates(request: IndexRequest) -> Iterator[tuple[str, Path]]:
    for member, source in request.files:
        if source.is_dir():
            globs = ["__init__.py", *request.system.library_globs]
            for path in sorted({path for glob in globs for path in source.rglob(glob)}):
                inner = posixpath.join(member, path.relative_to(source))
                inner = renamed(inner, request.renames, set())
                if path.is_file() and not matches(inner, request.exclude):
                    yield inner, path
        else:
            yield member, source


def _renames(natives: list[_Native], needed: set[str]) -> dict[str, str]:
    """A wheel cannot hold symlinks, so a library and its aliases become one file: the SONAME.

    An extension keeps its name, which Python imports it by. So does a lone library that nothing
    in the wheel links to, since code may open it by its path.
    """
    groups = defaultdict(list)
    for native in natives:
        folder, name = posixpath.split(native.member)
        if native.linkage.soname and name.startswith("lib"):
            groups[posixpath.join(folder, native.name)].append(native)

    renames: dict[str, str] = {}
    for target, group in groups.items():
        keeper = next((native for native in group if native.member == target), group[0])
        aliases = [n for n in group if filecmp.cmp(n.source, keeper.source, shallow=False)]
        if len(aliases) > 1 or posixpath.basename(target) in needed:
            renames |= {n.member: target for n in aliases if n.member != target}
    return renames
