"""A repair for macOS: a library of the wheel is named by its path from the file that needs it."""

import os
import posixpath
from collections.abc import Iterator
from pathlib import Path

from mlwheel.binary import Binary
from mlwheel.bundle.closure import Node
from mlwheel.bundle.outside import Job, Outside
from mlwheel.bundle.plan import Bundle
from mlwheel.errors import InputError
from mlwheel.linkage import Edit
from mlwheel.native import macos, search_path
from mlwheel.native.systems import Shipped, merged
from mlwheel.wheel.identity import escaped_name


def planned(job: Job) -> Bundle:
    outside = Outside(job)
    search = macos.Search(job.shipped)

    def is_settled(node: Node, name: str) -> bool:
        return (
            macos.is_always_there(name) or macos.is_python(name) or bool(job.shipped.copies(name))
        )

    outside.follow(is_settled, lambda node, name: _places(outside, node, name))
    folder = _folder(job)
    members: dict[Path, str] = {}
    for path in sorted(outside.files):
        member = f"{folder}/{path.name}"
        if member in job.wheel.files or member in members.values():
            raise InputError(f"{path} would be a second {member}. Link all files to one copy")
        members[path] = member

    edits = {}
    nodes: list[Node] = [*job.selected, *members]
    for node in nodes:
        member = members[node] if isinstance(node, Path) else node
        linkage, bundled = merged(outside.binaries(node)), outside.needs.get(node, {})
        targets = {name: members[path] for name, path in bundled.items()}
        for name in (name for name in linkage.needed if not macos.is_always_there(name)):
            found = search.found(node, name) if isinstance(node, str) else None
            copies = [found] if found else job.shipped.copies(name)
            if len(copies) == 1 and not (found and _stays_found(job.shipped, member, name, search)):
                targets[name] = copies[0]
        renamed = {name: _way_to(target, member) for name, target in targets.items()}

        kept = [] if isinstance(node, Path) else _kept(linkage.rpath, drops_absolute=bool(bundled))
        if any(name.startswith(macos.RPATH) and name not in renamed for name in linkage.needed):
            kept += (macos.entry_for(directory, member) for directory in job.directories)
        rpath, soname = tuple(dict.fromkeys(kept)), None
        if isinstance(node, Path):
            # dyld would take another wheel's library of the same install name for this one.
            soname = f"/{member}"
        elif search_path.is_build_leak(linkage.soname or ""):
            soname = macos.RPATH + posixpath.basename(member)
        is_same = rpath == linkage.rpath and not any(map(_has_repeats, outside.binaries(node)))
        edits[member] = Edit(soname, None if is_same else rpath, replace_needed=renamed)
    libraries = tuple(outside.library(path, members) for path in members)
    return Bundle(libraries, left=outside.left, edits=edits)


def _has_repeats(binary: Binary) -> bool:
    return len(set(binary.linkage.rpath)) < len(binary.linkage.rpath)


def _kept(entries: tuple[str, ...], drops_absolute: bool) -> list[str]:
    """An absolute entry would lead to a bundled library's original, on this machine alone."""
    kept = [entry for entry in entries if not search_path.is_build_leak(entry)]
    return [e for e in kept if not drops_absolute or e[:1] == "@" or macos.is_always_there(f"{e}/")]


def _stays_found(shipped: Shipped, member: str, name: str, search: macos.Search) -> bool:
    """A path through Bazel's folders may lead into the wheel, and is about to go."""
    paths = [path for path in search.candidates(member, name) if shipped.at(path)]
    return not all(map(search_path.is_build_leak, paths)) and not search_path.is_build_leak(name)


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
