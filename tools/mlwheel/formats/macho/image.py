"""The load commands of each slice of a Mach-O file."""

import struct
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from mlwheel.base import limits
from mlwheel.base.errors import InputError
from mlwheel.formats.linkage import Linkage
from mlwheel.formats.macho import export_tree
from mlwheel.formats.parts import EXPORTS, Part
from mlwheel.formats.region import Region

HEADER_SIZE = 32
LOAD_DYLIB, ID_DYLIB, SEGMENT, CODE_SIGNATURE, RPATH = 0xC, 0xD, 0x19, 0x1D, 0x8000001C
WEAK, LAZY, REEXPORT, _UPWARD = 0x80000018, 0x20, 0x8000001F, 0x80000023
DEPENDENCIES = (LOAD_DYLIB, WEAK, LAZY, REEXPORT, _UPWARD)
SYMTAB, DYSYMTAB = 0x2, 0xB
_SEGMENT_SIZE, _SECTION_SIZE, _SYMBOL_SIZE = 72, 80, 16
# Where each command that can locate the exports has their offset and size.
_EXPORTS = {0x22: 40, 0x80000022: 40, 0x80000033: 8}

MAGIC = b"\xcf\xfa\xed\xfe"
# The form of an entry for a slice, by the magic of a universal file.
UNIVERSAL = {b"\xca\xfe\xba\xbe": ">5I", b"\xca\xfe\xba\xbf": ">2I2QI4x"}
# A Java class has the same magic, and there a version of 45 or more.
_MOST_SLICES = 30
_PROGRAM, _DYLIB, _BUNDLE = 2, 6, 8
CPUS = {0x01000007: "x86_64", 0x0100000C: "arm64"}


class Command(NamedTuple):
    kind: int
    data: bytes
    """All of it, with its kind and size."""

    def unpack(self, form: str, offset: int) -> tuple[Any, ...]:
        if offset + struct.calcsize(form) > len(self.data):
            raise InputError(f"its load command {self.kind:#x} is too short")
        return struct.unpack_from(form, self.data, offset)

    @property
    def text(self) -> str:
        (start,) = self.unpack("<I", 8)
        return self.data[start:].partition(b"\0")[0].decode(errors="surrogateescape")


class Image:
    """One slice."""

    def __init__(self, file: Region) -> None:
        self.file = file
        cpu, _, kind, count, size = file.unpack("<5I", 4)
        self.cpu, self.is_program = CPUS.get(cpu, "another CPU"), kind == _PROGRAM
        limits.DYNAMIC_ENTRIES.check(count)
        limits.TEXT_SIZE.check(size)
        self.commands_end = HEADER_SIZE + size
        self.commands: list[Command] = []
        offset = HEADER_SIZE
        for _ in range(count):
            kind, size = file.unpack("<2I", offset)
            if size < 8 or offset + size > self.commands_end:
                raise InputError("its load commands are damaged")
            self.commands.append(Command(kind, file.read(offset, size)))
            offset += size
        if any(len(self.each(kind)) > 1 for kind in (SYMTAB, DYSYMTAB, CODE_SIGNATURE, *_EXPORTS)):
            raise InputError("it repeats a load command that dyld allows once")
        for segment in self.each(SEGMENT):
            file.part(*segment.unpack("<2Q", 40))

    def each(self, *kinds: int) -> list[Command]:
        return [command for command in self.commands if command.kind in kinds]

    def segment(self, name: bytes) -> Command | None:
        return next(
            (one for one in self.each(SEGMENT) if one.data[8:24].rstrip(b"\0") == name), None
        )

    @property
    def linkage(self) -> Linkage:
        return Linkage(
            soname=next((command.text for command in self.each(ID_DYLIB)), None),
            needed=tuple(command.text for command in self.each(*DEPENDENCIES)),
            rpath=tuple(command.text for command in self.each(RPATH)),
        )

    def sections(self) -> Iterator[tuple[bytes, int, int]]:
        """The name, the size and the offset of each."""
        for segment in self.each(SEGMENT):
            for index in range(segment.unpack("<I", 64)[0]):
                name, size, at = segment.unpack("<16s24xQI", _SEGMENT_SIZE + _SECTION_SIZE * index)
                yield name.rstrip(b"\0"), size, at

    def exports(self, start: bytes = b"") -> Iterator[str]:
        for command in self.each(*_EXPORTS):
            offset, size = command.unpack("<2I", _EXPORTS[command.kind])
            yield from export_tree.in_tree(self.file, offset, size, start)


def is_loadable(head: bytes) -> bool:
    """Whether a file that starts so is a 64-bit program or library, or may hold one."""
    if head[:4] in UNIVERSAL:
        return 0 < int.from_bytes(head[4:8], "big") <= _MOST_SLICES
    kind = int.from_bytes(head[12:16], "little")
    return head.startswith(MAGIC) and (len(head) < 16 or kind in (_PROGRAM, _DYLIB, _BUNDLE))


def slice_entries(file: Region) -> list[tuple[int, ...]]:
    """CPU, subtype, offset, size and alignment. Empty unless the file is universal."""
    if not (form := UNIVERSAL.get(file.read(0, 4))):
        return []
    (count,), size = file.unpack(">I", 4), struct.calcsize(form)
    return [file.unpack(form, 8 + size * index) for index in range(min(count, _MOST_SLICES))]


def slices(file: Region) -> Iterator[tuple[range, Image | None]]:
    """There is no Image for a static library, nor for 32-bit code, which no wheel's tag is for."""
    for extent in [file.part(*entry[2:4]) for entry in slice_entries(file)] or [file.extent]:
        part = Region(file.stream, extent)
        head = part.read(0, 16)
        yield extent, Image(part) if head.startswith(MAGIC) and is_loadable(head) else None


def parts(stream: IO[bytes]) -> Iterator[Part]:
    """One table holds the exported symbols and the others, so it all counts as dynamic."""
    for image in [image for _, image in slices(Region(stream)) if image]:
        for command in image.each(SYMTAB):
            table, count, names, size = command.unpack("<4I", 8)
            yield Part(EXPORTS, image.file.part(table, count * _SYMBOL_SIZE))
            yield Part(EXPORTS, image.file.part(names, size))
