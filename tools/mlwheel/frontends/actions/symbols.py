"""Resolves an extension's symbols, apart from the audit so that a .py edit leaves it cached."""

from dataclasses import dataclass
from pathlib import Path

from mlwheel.audit import variants
from mlwheel.base.errors import blame
from mlwheel.formats import elf
from mlwheel.formats.elf import symbols
from mlwheel.frontends.actions.json_files import save
from mlwheel.frontends.actions.request import RelinkRequest


@dataclass(frozen=True)
class SymbolsRequest:
    member: str
    needed: elf.Edit
    output: Path
    providers: tuple[Path, ...]
    release: str
    relink: RelinkRequest
    source: Path


def run(request: SymbolsRequest) -> None:
    edit = request.relink.for_member(request.member, request.needed).needed
    libraries: dict[str, variants.Opener] = {}
    for path in request.providers:
        with path.open("rb") as file, blame(path):
            if elf.is_loadable(file.read(elf.HEAD_SIZE)):
                libraries[elf.Image(file).linkage.soname or path.name] = variants.opener(path)
    # What it was linked to stands in for a replacement that another package ships.
    libraries = {
        new: libraries[old] for old, new in edit.replace_needed.items() if old in libraries
    } | libraries

    with request.source.open("rb") as file, blame(request.source):
        image = elf.Image(file)
        imports = [s.name for s in symbols.imports(image) if not (s.library or s.is_weak)]
        needed = edit.applied_to(image.linkage).needed
        result = variants.resolve(request.release, imports, needed, libraries)
    save(result, request.output)
