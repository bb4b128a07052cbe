"""Reads ELF files, and edits their dynamic section. Knows nothing of zip, wheels or Bazel."""

from mlwheel.formats.elf.editor import apply_edit
from mlwheel.formats.elf.image import Image
from mlwheel.formats.elf.magic import HEAD_SIZE, is_loadable
from mlwheel.formats.linkage import Edit, Linkage
from mlwheel.formats.spliced import Spliced

# They search the paths of the file that calls them.
OPENERS = ("dlopen", "dlmopen")

__all__ = [
    "HEAD_SIZE",
    "OPENERS",
    "Edit",
    "Image",
    "Linkage",
    "Spliced",
    "apply_edit",
    "is_loadable",
]
