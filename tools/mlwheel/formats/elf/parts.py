"""What the sections of an ELF file are for."""

from collections.abc import Iterator
from typing import IO

from mlwheel.formats import gpu_code
from mlwheel.formats.elf.image import Image
from mlwheel.formats.parts import DEBUG, EXPORTS, LEFT_OVER, SYMBOLS, Part

_KINDS = {
    ".dynstr": EXPORTS,
    ".dynsym": EXPORTS,
    ".gnu.hash": EXPORTS,
    ".hash": EXPORTS,
    ".strtab": SYMBOLS,
    ".symtab": SYMBOLS,
    ".gdb_index": DEBUG,
    ".debug": DEBUG,
    ".zdebug": DEBUG,
}


def parts(stream: IO[bytes]) -> Iterator[Part]:
    image = Image(stream)
    for name, kind in _KINDS.items():
        yield from (Part(kind, extent) for extent in image.sections_named(name, joined_by="_"))

    linked, inputs = (list(image.sections_named(name)) for name in (".nv_fatbin", "__nv_relfatbin"))
    yield from gpu_code.parts(stream, linked, image.sections_named(".hip_fatbin"))
    # After a device link, the linked code is in .nv_fatbin, and only the PTX of its inputs is read.
    for part in gpu_code.parts(stream, inputs, ()):
        yield Part(LEFT_OVER, part.extent) if linked and part.kind.startswith("sm") else part
