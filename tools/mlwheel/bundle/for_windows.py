"""A repair for Windows: DLLs under names of the wheel's own, and code that leads to them."""

import os
import posixpath
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.bundle.closure import Node
from mlwheel.bundle.outside import Job, Outside
from mlwheel.bundle.plan import Bundle, new_name
from mlwheel.bundle.search import sha256_of
from mlwheel.formats.linkage import Edit
from mlwheel.native import search_path, windows
from mlwheel.native.dll_folders import with_code
from mlwheel.native.python_code import PythonCode
from mlwheel.wheel.identity import escaped_name


def planned(job: Job) -> Bundle:
    if job.asked.add_needed:
        raise InputError("a PE file imports a DLL only by its symbols, so none can be added")
    outside = _found_outside(job)
    digests = {path: sha256_of(path) for path in outside.files}
    names = {path: new_name(path, outside.needs, digests) for path in outside.files}

    def renaming(node: Node) -> Edit:
        return Edit(replace_needed={n: names[p] for n, p in outside.needs.get(node, {}).items()})

    edits = {member: renaming(member) for member in job.selected}
    libraries, warnings = {}, []
    wanted: dict[str, dict[str, bool]] = {}
    for root in _roots(job):
        initialiser, own = _initialiser(job, root), search_path.folder_of(root)
        # Where no __init__.py runs first, Windows searches only the file's own folder.
        folder = (
            f"{escaped_name(job.identity.name)}.libs" if initialiser else posixpath.dirname(root)
        )
        members = {path: posixpath.join(folder, name) for path, name in names.items()}
        paths = dict.fromkeys(job.directories, False)
        for node, is_delayed in _below(outside, root):
            member = members[node] if isinstance(node, Path) else node
            if search_path.folder_of(member) != own:
                paths[search_path.folder_of(member)] = False
            if isinstance(node, Path):
                libraries[member], edits[member] = outside.library(node, members), renaming(node)
                paths |= {member: True} if is_delayed and initialiser else {}
        if initialiser:
            wanted.setdefault(initialiser, {}).update(paths)
        elif paths and root in job.shipped.essential:
            warnings.append(f"no __init__.py runs before {root}, so nothing can add {min(paths)}")

    texts = {}
    for name, paths in wanted.items():
        code = PythonCode([job.wheel.files[name]])
        missing = [
            p for p, is_dll in paths.items() if not (code.opens if is_dll else code.adds_folder)(p)
        ]
        # Folders first, since a DLL may need those.
        if new := sorted(missing, key=lambda p: (paths[p], p)):
            texts[name] = with_code(name, job.wheel.files[name].read_text_file(), new)
    ordered = tuple(library for _, library in sorted(libraries.items()))
    return Bundle(ordered, left=outside.left, edits=edits, texts=texts, warnings=tuple(warnings))


def _found_outside(job: Job) -> Outside:
    outside, folders = Outside(job), [*(job.search or ()), *os.get_exec_path()]

    @cache
    def files_in(folder: str) -> dict[str, str]:
        return {path.name.lower(): path.name for path in sorted(Path(folder).glob("*"))}

    def places(node: Node, name: str) -> Iterator[Path]:
        for folder in [str(node.parent), *folders] if isinstance(node, Path) else folders:
            yield Path(folder, files_in(folder).get(name.lower(), name))

    outside.follow(
        lambda _, name: windows.is_always_there(name) or bool(job.shipped.copies(name)),
        places,
        lambda name: "Visual C++'s redistributable" if windows.is_redistributable(name) else "",
    )
    return outside


def _roots(job: Job) -> list[str]:
    """The files that Python or the user starts from."""
    shipped = job.shipped
    needs = (name for member in job.selected for name in shipped.files[member][0].linkage.needed)
    below = {copy for name in needs for copy in shipped.copies(name)} - {*shipped.extensions}
    return [member for member in job.selected if member not in below]


def _below(outside: Outside, root: str) -> Iterator[tuple[Node, bool]]:
    """What a file loads, each with whether that is delayed."""
    queue: list[Node] = [root]
    for node in queue:
        (binary,) = outside.binaries(node)
        for name in binary.linkage.needed:
            target: Node | None = outside.needs.get(node, {}).get(name)
            if (copies := outside.job.shipped.copies(name)) and not windows.is_always_there(name):
                folders = [
                    search_path.folder_of(one) for one in (root, node) if isinstance(one, str)
                ]
                near = [
                    copy for f in folders for copy in copies if search_path.folder_of(copy) == f
                ]
                target = near[0] if near else outside.job.chosen(node, name, copies)
            if target:
                yield target, name in binary.optional
                queue += [] if target in queue else [target]


def _initialiser(job: Job, member: str) -> str | None:
    """The __init__.py of the outermost package around a library."""
    steps = member.split("/")[:-1]
    names = ("/".join([*steps[:depth], "__init__.py"]) for depth in range(1, len(steps) + 1))
    is_imported = search_path.installed_path(member) and not job.shipped.files[member][0].is_program
    return next((name for name in names if name in job.wheel.files), None) if is_imported else None
