"""Renames imported DLLs. A name is reached only by its address, so a new one can go anywhere."""

import struct
from typing import IO, Any

from mlwheel.base.errors import InputError
from mlwheel.formats.linkage import Edit
from mlwheel.formats.pe.image import BOUND_IMPORTS, CERTIFICATES, Image, opened
from mlwheel.formats.region import aligned
from mlwheel.formats.spliced import Piece, overlay

_SECTION = struct.Struct("<8s4I12xI")
_INITIALISED, _DISCARDABLE, _READABLE = 0x40, 0x02000000, 0x40000000


def apply_edit(stream: IO[bytes], edit: Edit, name: str) -> list[Piece]:
    """The new file, without a signature, which only its owner could make again."""
    with opened(stream) as image:
        renamed = {one: edit.replace_needed.get(one.name, one.name) for one in image.imports}
        renamed = {one: new for one, new in renamed.items() if new != one.name}
        for dll in edit.replace_needed.keys() & image.forwarded():
            raise InputError(f"its exports forward to {dll}, and that name cannot be changed")
        size = len(image.file.extent)
        kept = image.certificates.start if image.certificates.stop == size else size
        # Windows checks a driver's checksum alone, and binding was to the old DLLs.
        overwrites = {image.checksum_offset: bytes(4)}
        for offset in filter(None, map(image.entry_offset, (CERTIFICATES, BOUND_IMPORTS))):
            overwrites[offset] = bytes(8)
        if edit.search_flags is not None and (offset := image.search_flags_offset or 0):
            overwrites[offset] = struct.pack("<H", edit.search_flags)
        if not renamed:
            return overlay(range(kept), overwrites)

        names, starts = b"", {}
        for new in dict.fromkeys(renamed.values()):
            if not new.isascii():
                raise InputError(f"{new} is not ASCII, as the name of an imported DLL must be")
            starts[new] = len(names)
            names += new.encode().ljust(aligned(len(new) + 1, 2), b"\0")
        tail = b""
        if (address := _in_padding(image, names, overwrites)) is None:
            address, tail = _in_new_section(image, names, kept, overwrites)
        for one, new in renamed.items():
            overwrites[one.pointer] = struct.pack("<I", address + starts[new])
        return [*overlay(range(kept), overwrites), tail]


def _in_padding(image: Image, names: bytes, overwrites: dict[int, bytes]) -> int | None:
    for section in image.headers.sections:
        start = aligned(section.Misc_VirtualSize, 2)
        is_mapped = section.Characteristics & (_READABLE | _DISCARDABLE) == _READABLE
        if is_mapped and start and start + len(names) <= section.SizeOfRawData:
            offset, end = section.PointerToRawData + start, start + len(names)
            pages = image.headers.OPTIONAL_HEADER.SectionAlignment or 1
            if end <= aligned(start, pages) and not any(image.file.read(offset, len(names))):
                overwrites[offset] = names
                overwrites[section.get_file_offset() + 8] = struct.pack("<I", end)
                return int(section.VirtualAddress + start)
    return None


def _in_new_section(
    image: Image, names: bytes, size: int, overwrites: dict[int, bytes]
) -> tuple[int, bytes]:
    """Its address, and the bytes to append."""
    header, options = image.headers.FILE_HEADER, image.headers.OPTIONAL_HEADER
    sections = image.headers.sections
    at = options.get_file_offset() + header.SizeOfOptionalHeader
    at += _SECTION.size * header.NumberOfSections
    end = max((one.PointerToRawData + one.SizeOfRawData for one in sections), default=0)
    if size > end and not (header.IMAGE_FILE_DLL or header.PointerToSymbolTable):
        raise InputError("it must grow, and it is a program that may look for data at its end")
    if at + _SECTION.size > options.SizeOfHeaders or any(image.file.read(at, _SECTION.size)):
        raise InputError("it has no room for a longer name of a DLL. Link it with /FILEALIGN:4096")
    if not (0 < options.FileAlignment <= 1 << 16 and options.SectionAlignment >= 4096):
        raise InputError("its sections are not aligned to pages, so it cannot get another")

    address = aligned(options.SizeOfImage, options.SectionAlignment)
    offset, stored = (aligned(value, options.FileAlignment) for value in (size, len(names)))
    if (mapped := address + aligned(len(names), options.SectionAlignment)) >> 32:
        raise InputError("it is too large to get another section")
    flags = _INITIALISED | _READABLE
    overwrites[at] = _SECTION.pack(b".mlwheel", len(names), address, stored, offset, flags)
    overwrites |= _field(header, "NumberOfSections", "<H", header.NumberOfSections + 1)
    overwrites |= _field(options, "SizeOfImage", "<I", mapped)
    return address, bytes(offset - size) + names.ljust(stored, b"\0")


def _field(structure: Any, name: str, form: str, value: int) -> dict[int, bytes]:
    return {structure.get_field_absolute_offset(name): struct.pack(form, value)}
