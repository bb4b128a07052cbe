"""A repair for macOS: a library of the wheel is named by its path from the file that needs it."""

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.bundle.closure import Node
from mlwheel.bundle.outside import Job, Outside
from mlwheel.bundle.plan import Bundle
from mlwheel.formats.binary import Binary
from mlwheel.formats.linkage import Edit
from mlwheel.native import macos, search_path
from mlwheel.native.systems import merged, promises
from mlwheel.wheel.identity import escaped_name


def planned(job: Job) -> Bundle:
    def is_settled(_: Node, name: str) -> bool:
        return (
            macos.is_always_there(name) or macos.is_python(name) or bool(job.shipped.copies(name))
        )

    outside, folder = Outside(job), _folder(job)
    outside.follow(is_settled, lambda node, name: _places(outside, node, name))
    members: dict[Path, str] = {}
    for path in sorted(outside.files):
        member = f"{folder}/{path.name}"
        if member in job.wheel.files or member in members.values():
            fix = "Link all files to one copy, joined with lipo if there is one for each CPU"
            raise InputError(f"{path} would be a second {member}. {fix}")
        members[path] = member

    searches = {cpu: macos.Search(job.shipped.only(cpu)) for cpu in promises(job.identity.platform)}
    edits = {}
    nodes: list[Node] = [*job.selected, *members]
    for node in nodes:
        member = members[node] if isinstance(node, Path) else node
        binaries, bundled = outside.binaries(node), outside.needs.get(node, {})
        targets = {name: members[path] for name, path in bundled.items()}
        targets |= _own_libraries(job, node, binaries, searches)
        edits[member] = _edit(job, node, member, binaries, targets)
    libraries = tuple(outside.library(path, members) for path in members)
    return Bundle(libraries, left=outside.left, edits=edits)


def _own_libraries(
    job: Job, node: Node, binaries: Sequence[Binary], searches: Mapping[str, macos.Search]
) -> Iterator[tuple[str, str]]:
    """The needs that the wheel has, and that would not be found for some CPU."""
    for name in merged(binaries).needed:
        cpus = {one.cpu for one in binaries if name in one.linkage.needed} & searches.keys()
        if macos.is_always_there(name) or not job.shipped.copies(name):
            continue
        if isinstance(node, str) and all(searches[cpu].found(node, name) for cpu in cpus):
            continue
        copies = [
            c for c in job.shipped.copies(name) if cpus <= {b.cpu for b in job.shipped.files[c]}
        ]
        if copies:
            yield name, job.chosen(node, name, copies)
        elif node in job.shipped.essential or isinstance(node, Path):
            wanted = " and ".join(sorted(cpus))
            raise InputError(f"{node} needs {name}, and no one copy in the wheel is for {wanted}")


def _edit(
    job: Job,
    node: Node,
    member: str,
    binaries: Sequence[Binary],
    targets: Mapping[str, str],
) -> Edit:
    linkage = merged(binaries)
    renamed: dict[str, str] = {}
    for name, target in targets.items():
        way = _way_to(target, member)
        # dyld refuses one name twice, and symbols count on the number of each.
        while way != name and way in (*renamed.values(), *linkage.needed):
            way = way.replace("/", "/./", 1)
        renamed[name] = way

    searched = [n for n in linkage.needed if n.startswith(macos.RPATH) and n not in renamed]
    kept = [entry for entry in linkage.rpath if not macos.is_build_leak(entry, member, job.shipped)]
    soname = None
    if isinstance(node, Path):
        kept = [entry for entry in kept if not entry.startswith("@")]
        # dyld would take another wheel's library of the same install name for this one.
        soname = f"/{member}"
    elif search_path.is_build_leak(linkage.soname or ""):
        soname = macos.RPATH + posixpath.basename(member)
    # An absolute entry leads into this machine. It stays only for a library from elsewhere.
    if job.search is not None and all(map(job.shipped.copies, searched)):
        kept = [e for e in kept if e.startswith("@") or macos.is_always_there(f"{e}/")]
    if searched:
        kept += (macos.entry_for(directory, member) for directory in job.directories)
    rpath = tuple(dict.fromkeys(kept))
    is_same = rpath == linkage.rpath and not any(map(_has_repeats, binaries))
    return Edit(soname, None if is_same else rpath, replace_needed=renamed)


def _has_repeats(binary: Binary) -> bool:
    return len(set(binary.linkage.rpath)) < len(binary.linkage.rpath)


def _way_to(target: str, member: str) -> str:
    schemes = {search_path.scheme_of(search_path.folder_of(one)) for one in (target, member)}
    if len(schemes) > 1:
        raise InputError(
            f"{member} needs {target}, and one of them is installed outside site-packages, where "
            "no relative path is certain. Ship both in a package"
        )
    return macos.entry_for(f"{search_path.folder_of(target)}/{posixpath.basename(target)}", member)


def _folder(job: Job) -> str:
    """In the package of the wheel's own name, or else beside its packages."""
    name = escaped_name(job.identity.name)
    return f"{name}/.dylibs" if f"{name}/__init__.py" in job.wheel.files else f"{name}.dylibs"


def _places(outside: Outside, node: Node, name: str) -> Iterator[Path]:
    """As dyld searches, with --library-path first, as DYLD_LIBRARY_PATH is."""
    variable = os.environ.get("DYLD_LIBRARY_PATH", "").split(":")
    for folder in filter(None, [*(outside.job.search or ()), *variable]):
        yield Path(folder, posixpath.basename(name))
    above = [node]
    for one in above:
        above += (
            u for u, needs in outside.needs.items() if one in needs.values() and u not in above
        )
    entries = [(node, name)]
    if name.startswith(macos.RPATH):
        rest = name.removeprefix(macos.RPATH)
        entries = [(u, f"{e}/{rest}") for u in above for e in merged(outside.binaries(u)).rpath]
    for user, entry in entries:
        if isinstance(user, Path):
            entry = macos.expanded(entry, user.parent.as_posix(), is_program=False) or entry
        if Path(entry).is_absolute():
            yield Path(entry)
