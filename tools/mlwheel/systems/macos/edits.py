"""A library of the wheel is named by its path from the file that needs it."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.formats.linkage import Edit, Linkage
from mlwheel.formats.native import NativeFile
from mlwheel.systems import search_path
from mlwheel.systems.context import PACKAGE, USERS, Context, Node, User
from mlwheel.systems.edits import Bundle, Change, Closure, Relink, check_same_scheme

RPATH = "@rpath/"


def is_of_the_system(path: str) -> bool:
    return path.startswith(("/usr/lib/", "/System/Library/")) and "/../" not in path


def is_unknown_to_its_package(need: str, context: Context) -> bool:
    """Whether it names a required package's library by a path that is not its install name."""
    is_of_package = context.providers.directories_for(need)
    return bool(is_of_package) and need[0] != "@" and need not in context.providers.brought_along


def bundle(closure: Closure) -> Bundle:
    name = closure.distribution
    folder = f"{name}/.dylibs" if f"{name}/__init__.py" in closure.members else f"{name}.dylibs"
    members: dict[Node, str] = {member: member for member in closure.asked}
    for path in sorted(closure.digests):
        if (member := f"{folder}/{path.name}") in closure.members or member in members.values():
            fix = "Link all files to one copy, joined with lipo if there is one for each CPU"
            raise InputError(f"{path} would be a second {member}. {fix}")
        members[path] = member
    changes = {member: _change(closure, node, members) for node, member in members.items()}
    return Bundle({members[path]: path for path in closure.digests}, changes)


def _change(closure: Closure, node: Node, members: Mapping[Node, str]) -> Change:
    member, context, loaded = members[node], closure.walks[0].context, closure.loaded(node)
    linkage = Linkage.merged([one.user.file.linkage for one in loaded])
    outside = {need: who for one in loaded for need, who in one.outside.items()}
    leads = {need: members.get(to, str(to)) for need, to in closure.leads.get(node, {}).items()}
    for need, who in outside.items() if closure.may_hold else ():
        # dyld would load a second copy beside the package's, which OpenMP aborts at.
        if who is PACKAGE and is_unknown_to_its_package(need, context):
            leads[need] = f"{context.providers.directories_for(need)[0]}/{posixpath.basename(need)}"
    needed = Edit(replace_needed=_ways(member, leads, linkage.needed))
    change = Change(
        needed, closure.folders_of_packages(node), left_alone=needed.applied_to(linkage).needed
    )
    if not closure.may_hold:
        return change
    # An absolute entry leads into this machine. It stays only for a library that users bring.
    is_brought = any(need.startswith(RPATH) and who is USERS for need, who in outside.items())
    kept = (e for e in linkage.rpath if is_of_the_system(f"{e}/") or (is_brought and e[:1] == "/"))
    change = replace(change, old_paths="portable", kept_paths=tuple(kept))
    if isinstance(node, Path):
        # dyld would take another wheel's library of the same install name for this one.
        return replace(change, needed=replace(needed, soname=f"/{member}"), old_paths="none")
    return change


def _ways(member: str, leads: Mapping[str, str], needed: Sequence[str]) -> dict[str, str]:
    ways: dict[str, str] = {}
    for need, target in leads.items():
        check_same_scheme(member, need, target)
        way = _entry_for(search_path.installed_path(target) or target, member)
        # dyld refuses one name twice, and symbols count on the number of each.
        while way != need and way in (*ways.values(), *needed):
            way = way.replace("/", "/./", 1)
        ways[need] = way
    return ways


def _entry_for(path: str, member: str) -> str:
    entry = search_path.entry_for(path, search_path.folder_of(member))
    return entry.replace("$ORIGIN", "@loader_path", 1)


def edit(files: Sequence[NativeFile], member: str, relink: Relink, context: Context) -> Edit | None:
    old, system = Linkage.merged([file.linkage for file in files]), context.system
    user = User(member, files[0], search_path.folder_of(member))
    new = system.spelt_as_in(old, relink.needed)
    needed, leads = new.applied_to(old).needed, {}
    # Bazel's plan knows nothing of a file that only its content shows to be native.
    user = user._replace(folders=(*system.own_folders(user, context), *relink.directories))
    for need in (need for need in needed if need not in relink.left_alone):
        if copies := system.resolve(user, need, context).copies:
            leads[need] = context.chosen(user, need, copies)
    soname = new.soname
    if not soname and search_path.is_build_leak(old.soname or ""):
        soname = RPATH + posixpath.basename(member)
    new = new.then(Edit(soname, replace_needed=_ways(member, leads, needed)))

    entries = [e for e in old.rpath if not context.is_build_leak(e, user)]
    entries = [entry for entry in entries if relink.keeps(entry, entry.startswith("@"))]
    if any(need.startswith(RPATH) for need in new.applied_to(old).needed):
        folders = (*relink.directories, *context.providers.directories_of(relink.layouts))
        entries += (_entry_for(folder, member) for folder in folders)
    rpath = tuple(dict.fromkeys(entries))
    if rpath != old.rpath or any(len({*f.linkage.rpath}) < len(f.linkage.rpath) for f in files):
        return replace(new, rpath=rpath)
    return new if new.applied_to(old) != old or any(map(needs_signing, files)) else None


def needs_signing(file: NativeFile) -> bool:
    return file.has_stale_signature or (file.cpu == "arm64" and not file.signature)
