"""Lists where the wheel's libraries are, and names each as its users' NEEDED entries do.

A SONAME is not known during analysis. The result changes only when names do, so relinking one
library does not make the others pack again.
"""

import filecmp
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from mlwheel.base.errors import blame
from mlwheel.base.globs import matches
from mlwheel.bundle import Bundle
from mlwheel.bundle.search import marks_of
from mlwheel.formats import elf
from mlwheel.formats.elf import machine
from mlwheel.frontends.actions.bundling import Bundling, Indexed
from mlwheel.frontends.actions.json_files import save
from mlwheel.native import policy, search_path
from mlwheel.native.relink import Neighbours, Relink, uses_rpath
from mlwheel.native.systems import System, merged


@dataclass(frozen=True)
class Index:
    neighbours: Neighbours
    renames: Mapping[str, str]
    """The new names of libraries."""
    unused: list[str]
    """The libraries to leave out, since nothing links to them or users bring them."""
    drivers: list[str]
    """The SONAMEs of the GPU drivers among those."""
    linked_folders: Mapping[str, tuple[str, ...]]
    """For a member, where its own library is if the wheel has several of that name."""
    bundle: Bundle

    def relink(self, member: str, asked: Relink) -> Relink:
        folders = (*self.linked_folders.get(member, ()), *asked.directories)
        return self.bundle.relink(member, replace(asked, directories=folders))


@dataclass(frozen=True)
class IndexRequest:
    aliases: Mapping[str, str]
    exclude: tuple[str, ...]
    files: tuple[tuple[str, Path], ...]
    linked_only: tuple[str, ...]
    """The members that no attribute lists."""
    links: Mapping[str, tuple[str, ...]]
    """For a member, the listed members that the build linked it to."""
    optional: tuple[str, ...]
    output: Path
    provided: tuple[str, ...]
    bundling: Bundling | None = None
    system: System | None = None


def run(request: IndexRequest) -> None:
    natives = list(_natives(request))
    needed = {name for native in natives for name in native.linkage.needed}
    if request.bundling:
        needed |= request.bundling.search.needed_in_graph()
    unused = [name for name in request.optional if posixpath.basename(name) not in needed]
    drivers = [one for one in natives if policy.is_gpu_driver(_name(one)) and _name(one) in needed]
    unused += (one.member for one in drivers)
    unused += (one.member for one in natives if _is_supplied(one, natives, request))
    natives = [native for native in natives if native.member not in unused]
    renames = _renames(natives, needed - request.aliases.keys())
    sources = {renames.get(native.member, native.member): native.source for native in natives}
    neighbours = Neighbours.among(
        sources,
        uses_rpath=any(uses_rpath(native.linkage) for native in natives),
        aliases=request.aliases,
        are_equal=lambda one, other: bool(marks_of(sources[one]) & marks_of(sources[other])),
    )
    contested = {
        native.member: search_path.folder_of(native.member)
        for native in natives
        if _name(native) in neighbours.differing
    }
    linked_folders = {
        member: folders
        for member, others in request.links.items()
        if (folders := tuple(contested[other] for other in others if other in contested))
    }
    bundle = Bundle()
    if bundling := request.bundling:
        users = {n.member: bundling.user(n, linked_folders.get(n.member, ())) for n in natives}
        bundle = bundling.plan(users, neighbours)
    # Without its version, the name is that of a link which many machines lack.
    sonames = sorted({_name(one) for one in drivers if not _name(one).endswith(".so")})
    index = Index(bundle.added_to(neighbours), renames, unused, sonames, linked_folders, bundle)
    save(index, request.output, sort_keys=True)


def _name(native: Indexed) -> str:
    """As in the NEEDED entries of its users."""
    return native.linkage.soname or posixpath.basename(native.member)


def _is_supplied(native: Indexed, natives: list[Indexed], request: IndexRequest) -> bool:
    """Whether a library that is only linked to comes from users, or from a listed copy of it."""
    if native.member not in request.linked_only:
        return False
    name = posixpath.basename(native.member)
    listed = (one for one in natives if one.member not in request.linked_only)
    copies = (one.source for one in listed if posixpath.basename(one.member) == name)
    is_copied = any(marks_of(native.source) & marks_of(copy) for copy in copies)
    return is_copied or matches(_name(native), request.provided)


def _natives(request: IndexRequest) -> Iterator[Indexed]:
    for member, source in _candidates(request):
        with source.open("rb") as file, blame(source):
            head, system = file.read(elf.HEAD_SIZE), request.system
            if system and system.format.is_loadable(head) and (found := system.format.read(file)):
                # Mach-O names a library by a path.
                linkage, name = merged(found), posixpath.basename
                names = elf.Linkage(
                    soname=name(linkage.soname or ""), needed=tuple(map(name, linkage.needed))
                )
                yield Indexed(member, source, names, found[0].cpu, found[0].is_program)
            elif elf.is_loadable(head):
                image = elf.Image(file)
                cpu, is_executable = machine.cpu(image), machine.is_executable(image)
                yield Indexed(member, source, image.linkage, cpu, is_executable)


def _candidates(request: IndexRequest) -> Iterator[tuple[str, Path]]:
    for member, source in request.files:
        if source.is_dir():
            globs = ["*.so*", "*.dll", "*.dylib", "*.pyd"] if request.system else ["*.so*"]
            for path in sorted({path for glob in globs for path in source.rglob(glob)}):
                inner = posixpath.join(member, path.relative_to(source))
                if path.is_file() and not matches(inner, request.exclude):
                    yield inner, path
        else:
            yield member, source


def _renames(natives: list[Indexed], needed: set[str]) -> dict[str, str]:
    """A wheel cannot hold symlinks, so a library and its aliases become one file: the SONAME.

    An extension keeps its name, which Python imports it by. So does a lone library that nothing
    in the wheel links to, since code may open it by its path.
    """
    groups = defaultdict(list)
    for native in natives:
        folder, name = posixpath.split(native.member)
        soname = native.linkage.soname
        if soname and "/" not in soname and name.startswith("lib"):
            groups[posixpath.join(folder, soname)].append(native)

    renames: dict[str, str] = {}
    for target, group in groups.items():
        keeper = next((native for native in group if native.member == target), group[0])
        aliases = [n for n in group if filecmp.cmp(n.source, keeper.source, shallow=False)]
        if len(aliases) > 1 or posixpath.basename(target) in needed:
            renames |= {n.member: target for n in aliases if n.member != target}
    return renames
