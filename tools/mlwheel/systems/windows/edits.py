"""Bundled DLLs get names of the wheel's own, and code in an __init__.py leads to them."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from mlwheel.formats.linkage import Edit
from mlwheel.formats.native import NativeFile
from mlwheel.formats.pe import PeFile
from mlwheel.systems import search_path
from mlwheel.systems.context import Context, Node
from mlwheel.systems.edits import Bundle, Change, Closure, Relink
from mlwheel.systems.walk import Walk


def bundle(closure: Closure) -> Bundle:
    # An export names the DLL that it forwards to in a place that cannot grow.
    kept = dict(_forwarded_to(closure))
    names = {path: kept.get(path) or closure.hashed_name(path) for path in closure.digests}

    def change(node: Node) -> Change:
        bundled = {need: names[path] for need, path in closure.bundled_by(node).items()}
        renamed = {need: new for need, new in bundled.items() if need.lower() != new.lower()}
        needs_folders = closure.leads.get(node) or closure.folders_of_packages(node)
        needed = Edit(replace_needed=renamed, search_flags=0 if needs_folders else None)
        return Change(needed, old_paths="none" if isinstance(node, Path) else "all")

    changes = {member: change(member) for member in closure.asked}
    libraries, warnings = {}, []
    hooks: dict[str, dict[str, bool]] = {}
    for walk, root in ((w, r) for w in closure.walks for r in w.processes if r in closure.asked):
        initialiser, asked = _initialiser(closure, walk, root), closure.asked[root]
        # Where no __init__.py runs first, Windows searches only the file's own folder.
        folder = f"{closure.distribution}.libs" if initialiser else posixpath.dirname(root)
        members = {path: posixpath.join(folder, name) for path, name in names.items()}
        folders = [*asked.directories, *walk.context.providers.directories_of(asked.layouts)]
        delayed: list[str] = []
        for node in walk.processes[root]:
            member = members[node] if isinstance(node, Path) else node
            folders += (search_path.folder_of(member), *closure.folders_of_packages(node))
            optional = walk.files[node].user.file.optional
            delayed += (members[p] for n, p in closure.bundled_by(node).items() if n in optional)
            if isinstance(node, Path):
                libraries[member], changes[member] = node, change(node)
        paths = {path: False for path in folders if path != search_path.folder_of(root)}
        if initialiser and paths:
            hooks.setdefault(initialiser, {}).update(paths | dict.fromkeys(delayed, True))
        elif paths and root in walk.essential:
            warnings.append(f"no __init__.py runs before {root}, so nothing can add {min(paths)}")
    # Folders first, since a DLL may need those.
    ordered = {name: sorted(paths, key=lambda p: (paths[p], p)) for name, paths in hooks.items()}
    return Bundle(libraries, changes, ordered, warnings)


def _forwarded_to(closure: Closure) -> Iterator[tuple[Path, str]]:
    for node in closure.leads:
        file = closure.loaded(node)[0].user.file
        forwarded = file.forwarded if isinstance(file, PeFile) else ()
        yield from ((p, need) for need, p in closure.bundled_by(node).items() if need in forwarded)


def _initialiser(closure: Closure, walk: Walk[Node], member: str) -> str | None:
    """The outermost __init__.py that runs before a library loads. A compiled one hides it."""
    if not search_path.installed_path(member) or walk.natives[member].is_program:
        return None
    compiled = {re.sub(r"\.[^/]*$", ".py", extension) for extension in walk.extensions}
    steps = member.split("/")[:-1]
    names = ("/".join([*steps[:depth], "__init__.py"]) for depth in range(1, len(steps) + 1))
    return next((name for name in names if name in closure.members and name not in compiled), None)


def edit(files: Sequence[NativeFile], member: str, relink: Relink, context: Context) -> Edit | None:
    old = files[0].linkage
    renamed = context.system.spelt_as_in(old, relink.needed).replace_needed
    new = Edit(replace_needed=renamed, search_flags=relink.needed.search_flags)
    return None if new.applied_to(old) == old else new
