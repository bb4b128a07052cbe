"""Lists where the wheel's libraries are, and names each as its users' NEEDED entries do.

A SONAME is not known during analysis. The result changes only when names do, so relinking one
library does not make the others pack again.
"""

import filecmp
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mlwheel import elf
from mlwheel.actions.bundling import Bundling
from mlwheel.actions.json_files import save
from mlwheel.bundle import Bundle
from mlwheel.elf import machine
from mlwheel.errors import blame
from mlwheel.globs import matches
from mlwheel.native.relink import Neighbours, uses_rpath
from mlwheel.native.systems import System, merged


@dataclass(frozen=True)
class _Native:
    member: str
    source: Path
    linkage: elf.Linkage
    cpu: str
    is_executable: bool


@dataclass(frozen=True)
class Index:
    neighbours: Neighbours
    renames: Mapping[str, str]
    """The new names of libraries."""
    unused: list[str]
    """The libraries to leave out, since nothing links to them."""
    bundle: Bundle = field(default_factory=Bundle)


@dataclass(frozen=True)
class IndexRequest:
    aliases: Mapping[str, str]
    exclude: tuple[str, ...]
    files: tuple[tuple[str, Path], ...]
    optional: tuple[str, ...]
    output: Path
    bundling: Bundling | None = None
    system: System | None = None


def run(request: IndexRequest) -> None:
    natives = list(_natives(request))
    needed = {name for native in natives for name in native.linkage.needed}
    if request.bundling:
        needed |= request.bundling.search.needed_in_graph()
    unused = [name for name in request.optional if posixpath.basename(name) not in needed]
    natives = [native for native in natives if native.member not in unused]
    renames = _renames(natives, needed - request.aliases.keys())
    neighbours = Neighbours.among(
        (renames.get(native.member, native.member) for native in natives),
        uses_rpath=any(uses_rpath(native.linkage) for native in natives),
        aliases=request.aliases,
    )
    bundle = Bundle()
    if bundling := request.bundling:
        users = {
            n.member: bundling.user(n.member, n.cpu, n.linkage, n.is_executable) for n in natives
        }
        bundle = bundling.plan(users, neighbours)
    save(
        Index(bundle.added_to(neighbours), renames, unused, bundle), request.output, sort_keys=True
    )


def _natives(request: IndexRequest) -> Iterator[_Native]:
    for member, source in _candidates(request):
        with source.open("rb") as file, blame(source):
            head, system = file.read(elf.HEAD_SIZE), request.system
            if system and system.format.is_loadable(head) and (found := system.format.read(file)):
                # Mach-O names a library by a path.
                linkage, name = merged(found), posixpath.basename
                names = elf.Linkage(
                    soname=name(linkage.soname or ""), needed=tuple(map(name, linkage.needed))
                )
                yield _Native(member, source, names, found[0].cpu, found[0].is_program)
            elif elf.is_loadable(head):
                image = elf.Image(file)
                cpu, is_executable = machine.cpu(image), machine.is_executable(image)
                yield _Native(member, source, image.linkage, cpu, is_executable)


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


def _renames(natives: list[_Native], needed: set[str]) -> dict[str, str]:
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
