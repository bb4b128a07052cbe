"""Resolves an extension's symbols, apart from the audit so that a .py edit leaves it cached."""

import json
from dataclasses import asdict
from pathlib import Path

from mlwheel import elf
from mlwheel.actions.request import Request, relink_for
from mlwheel.audit import variants
from mlwheel.elf import symbols
from mlwheel.errors import blame


def run(request: Request) -> None:
    edit = relink_for(request["member"], request["relink"], request["needed"]).needed
    libraries: dict[str, variants.Opener] = {}
    for path in map(Path, request["providers"]):
        with path.open("rb") as file, blame(path):
            if elf.is_loadable(file.read(elf.HEAD_SIZE)):
                libraries[elf.Image(file).linkage.soname or path.name] = variants.opener(path)
    # What it was linked to stands in for a replacement that another package ships.
    libraries = {
        new: libraries[old] for old, new in edit.replace_needed.items() if old in libraries
    } | libraries

    with Path(request["source"]).open("rb") as file, blame(request["source"]):
        image = elf.Image(file)
        imports = [s.name for s in symbols.imports(image) if not (s.library or s.is_weak)]
        needed = edit.applied_to(image.linkage).needed
        result = variants.resolve(request["release"], imports, needed, libraries)
    Path(request["output"]).write_text(json.dumps(asdict(result)))
