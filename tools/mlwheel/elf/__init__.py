"""Reads ELF files, and edits their dynamic section. Knows nothing of zip, wheels or Bazel."""

from mlwheel.elf.editor import apply_edit
from mlwheel.elf.image import Image
from mlwheel.elf.magic import HEAD_SIZE, is_loadable
from mlwheel.linkage import Edit, Linkage
from mlwheel.spliced import Spliced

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
