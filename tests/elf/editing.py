"""Edits a file on disk, and has readelf confirm the result."""

from mlwheel.formats.elf import Image, apply_edit
from mlwheel.formats.linkage import Edit
from tests.support import binaries
from tests.support.process import run

LONG = "/" + "long" * 100


def complaints(path):
    tables = ["--file-header", "--segments", "--sections", "--dynamic", "--notes", "--version-info"]
    return run("readelf", "--wide", *tables, "--dyn-syms", path, check=False).stderr


def edit(path, **changes):
    request, before = Edit(**changes), complaints(path)
    with path.open("rb") as file:
        image = Image(file)
        wanted, edited = request.applied_to(image.linkage), apply_edit(image, request)
        content = edited.read() if edited else None
    if content:
        path.write_bytes(content)
    assert complaints(path) == before
    found = binaries.dynamic(path)
    assert (found.soname, found.needed) == (wanted.soname, list(wanted.needed))
    assert (found.rpath, found.runpath) == (list(wanted.rpath), list(wanted.runpath))
