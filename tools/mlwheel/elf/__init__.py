"""Reads and edits the dynamic section of ELF files. Knows nothing of zip, wheels or Bazel."""

from mlwheel.elf.editor import apply_edit
from mlwheel.elf.image import Image
from mlwheel.elf.linkage import Edit, Linkage
from mlwheel.elf.magic import HEAD_SIZE, is_loadable

__all__ = ["HEAD_SIZE", "Edit", "Image", "Linkage", "apply_edit", "is_loadable"]
