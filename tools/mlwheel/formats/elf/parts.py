"""What the sections of an ELF file are for."""

from collections.abc import Iterator
from typing import IO

from mlwheel.formats import gpu_code
from mlwheel.formats.elf.image import Image
from mlwheel.formats.parts import DEBUG, EXPORTS, LEFT_OVER, SYMBOLS, Part

_BY_TYPE = {"SHT_SYMTAB": SYMBOLS, "SHT_DYNSYM": EXPORTS}
_BY_NAME = {
    ".dynstr": EXPORTS,
    ".gnu.hash": EXPORTS,
    ".hash": EXPORTS,
    ".strtab": SYMBOLS,
    ".gdb_index": DEBUG,
}
_DEBUG_STARTS = (b".debug_", b".zdebug_")


def parts(stream: IO[bytes]) -> Iterator[Part]:
    image = Image(stream)
    for name, kind in _BY_NAME.items():
        yield from (Part(kind, extent) for extent in image.sections_named(name))
    has_names = 0 < image.header.e_shstrndx < len(image.sections)
    for section in image.sections if has_names else ():
        extent = range(section.sh_offset, section.sh_offset + section.sh_size)
        stream.seek(image.sections[image.header.e_shstrndx].sh_offset + section.sh_name)
        if section.sh_type in _BY_TYPE:
            yield Part(_BY_TYPE[section.sh_type], extent)
        elif section.sh_type != "SHT_NOBITS" and stream.read(8).startswith(_DEBUG_STARTS):
            yield Part(DEBUG, extent)

    # After a device link, the linked code is in .nv_fatbin, and nothing reads its inputs.
    linked, inputs = (list(image.sections_named(name)) for name in (".nv_fatbin", "__nv_relfatbin"))
    yield from (Part(LEFT_OVER, extent) for extent in inputs if linked)
    yield from gpu_code.parts(stream, linked or inputs, image.sections_named(".hip_fatbin"))
