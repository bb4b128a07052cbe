"""Resolves an extension's symbols, apart from the audit so that a .py edit leaves it cached."""

from dataclasses import dataclass
from pathlib import Path

from mlwheel.audit import variants
from mlwheel.base.errors import blame
from mlwheel.formats.linkage import Edit
from mlwheel.frontends.actions.json_files import save
from mlwheel.frontends.actions.request import RelinkRequest
from mlwheel.plan.search import read_file
from mlwheel.systems import LINUX


@dataclass(frozen=True)
class SymbolsRequest:
    member: str
    needed: Edit
    output: Path
    providers: tuple[Path, ...]
    release: str
    relink: RelinkRequest
    source: Path


def run(request: SymbolsRequest) -> None:
    edit = request.relink.for_member(request.member, request.needed).needed
    libraries = {
        file.linkage.soname or path.name: variants.opener(path)
        for path in request.providers
        for file in read_file(LINUX, path, quickly=True)
    }
    # What it was linked to stands in for a replacement that another package ships.
    libraries = {
        new: libraries[old] for old, new in edit.replace_needed.items() if old in libraries
    } | libraries

    (file,) = read_file(LINUX, request.source)
    needed = edit.applied_to(file.linkage).needed
    # A file may get torch through another package's library, and link to neither.
    others = [name for name in libraries if not LINUX.providers().is_of_torch(name)]
    with blame(request.source):
        imports = file.free_imports
        result = variants.resolve(LINUX, request.release, imports, needed, libraries, others)
    save(result, request.output)
