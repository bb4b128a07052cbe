"""Reads ELF files, and edits their dynamic section."""

from mlwheel.formats.elf.editor import apply_edit
from mlwheel.formats.elf.facts import ElfFile, read
from mlwheel.formats.elf.image import Image
from mlwheel.formats.elf.magic import is_loadable
from mlwheel.formats.elf.parts import parts
