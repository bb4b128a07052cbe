"""A repair for Windows: DLLs under names of the wheel's own, and code that leads to them."""

import ast
import codecs
import os
import posixpath
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from mlwheel.bundle.closure import Node
from mlwheel.bundle.outside import Job, Outside
from mlwheel.bundle.plan import Bundle, new_name, sha256_of
from mlwheel.errors import InputError
from mlwheel.linkage import Edit
from mlwheel.native import search_path, windows
from mlwheel.wheel.identity import escaped_name

_CODE = """\
# Added by mlwheel, so that Windows finds this package's DLLs.
def _add_dll_folders():
    import os

    for steps in {steps}:
        folder = os.path.abspath(os.path.join(os.path.dirname(__file__), *steps))
        if os.name == "nt" and os.path.isdir(folder):
            os.add_dll_directory(folder)


_add_dll_folders()
del _add_dll_folders
"""


def planned(job: Job) -> Bundle:
    if job.asked.add_needed:
        raise InputError("a PE file imports a DLL only by its symbols, so none can be added")
    shipped, outside = job.shipped, Outside(job)
    listing = cache(_files_in)
    folders = [*(job.search or ()), *os.get_exec_path()]

    def places(node: Node, name: str) -> Iterator[Path]:
        for folder in [str(node.parent), *folders] if isinstance(node, Path) else folders:
            yield Path(folder, listing(folder).get(name.lower(), name))

    outside.follow(
        lambda _, name: windows.is_always_there(name) or bool(shipped.copies(name)),
        places,
        lambda name: "Visual C++'s redistributable" if windows.is_redistributable(name) else "",
    )
    digests = {path: sha256_of(path) for path in outside.files}
    names = {path: new_name(path, outside.needs, digests) for path in outside.files}

    def renaming(node: Node) -> Edit:
        return Edit(replace_needed={n: names[path] for n, path in outside.needs[node].items()})

    shared = f"{escaped_name(job.identity.name)}.libs"
    edits, libraries = {}, {}
    wanted: dict[str, list[str]] = {member: [*job.directories] for member in job.selected}
    for member in (member for member in job.selected if outside.needs.get(member)):
        edits[member] = renaming(member)
        # Where no __init__.py runs first, Windows searches only the file's own folder.
        folder = shared if _initialiser(job, member) else posixpath.dirname(member)
        wanted[member] += [shared] if folder == shared else []
        members = {path: posixpath.join(folder, name) for path, name in names.items()}
        below = list(outside.needs[member].values())
        for path in below:
            below += (other for other in outside.needs[path].values() if other not in below)
            if members[path] not in libraries:
                libraries[members[path]] = outside.library(path, members)
                edits[members[path]] = renaming(path)
            for name in outside.files[path][0].linkage.needed:
                wanted[member] += map(search_path.folder_of, shipped.copies(name)[:1])
    for member, name in windows.unreached(shipped, windows.opening_code(job.wheel)):
        if member in wanted and len(copies := shipped.copies(name)) == 1:
            wanted[member].append(search_path.folder_of(copies[0]))
    ordered = tuple(library for _, library in sorted(libraries.items()))
    return _with_code(job, wanted, Bundle(ordered, left=outside.left, edits=edits))


def _files_in(folder: str) -> dict[str, str]:
    return {path.name.lower(): path.name for path in sorted(Path(folder).glob("*"))}


def _initialiser(job: Job, member: str) -> str | None:
    """The __init__.py of the outermost package around a library."""
    steps = member.split("/")[:-1]
    names = ("/".join([*steps[:depth], "__init__.py"]) for depth in range(1, len(steps) + 1))
    is_imported = search_path.installed_path(member) and not job.shipped.files[member][0].is_program
    return next((name for name in names if name in job.wheel.files), None) if is_imported else None


def _with_code(job: Job, wanted: dict[str, list[str]], bundle: Bundle) -> Bundle:
    by_file: dict[str, set[str]] = {}
    warnings = []
    for member, folders in wanted.items():
        others = set(folders) - {search_path.folder_of(member)}
        if others and (initialiser := _initialiser(job, member)):
            by_file.setdefault(initialiser, set()).update(others)
        elif others and member in job.shipped.extensions:
            warnings.append(f"{member} is in no package, so nothing can add {min(others)} for it")
    texts = {}
    for name, others in by_file.items():
        old = job.wheel.files[name].read_text_file()
        ways = (search_path.entry_for(f, search_path.folder_of(name)) for f in sorted(others))
        if steps := [s for s in (way.split("/")[1:] for way in ways) if not _has(old, s)]:
            texts[name] = _inserted(name, old, _CODE.format(steps=ascii(steps)).encode())
    return replace(bundle, texts=texts, warnings=tuple(warnings))


def _has(text: bytes, steps: list[str]) -> bool:
    lines = (line for line in text.splitlines() if line.startswith(b"    for steps in [["))
    return any(ascii(steps).encode() in line for line in lines)


def _inserted(name: str, old: bytes, code: bytes) -> bytes:
    """After the docstring and the __future__ imports, which must come first."""
    try:
        module = ast.parse(old)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{name} must get code, and this Python cannot read it: {error}") from None
    rest = module.body[ast.get_docstring(module) is not None :]
    rest = [node for node in rest if getattr(node, "module", "") != "__future__"]
    mark = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
    lines = old.removeprefix(mark).splitlines(keepends=True)
    at = len(lines)
    if rest:
        if rest[0].col_offset:
            raise InputError(
                f"{name} must get code before the ; in line {rest[0].lineno}. Split it"
            )
        at = min(node.lineno for node in [rest[0], *getattr(rest[0], "decorator_list", [])]) - 1
    ending = b"\r\n" if b"\r\n" in old else b"\n"
    added = (b"\n" + code + b"\n").replace(b"\n", ending)
    return mark + b"".join([*lines[:at], added, *lines[at:]])
