"""Moves tables that have outgrown their place into a segment at the end of the file.

A new segment needs one more program header. binutils' strip corrupts a file whose program headers
are not at its start, so they stay there and grow over what follows them. That is always something
that only headers and dynamic tags point to, and it moves to the new segment too. Where code follows
them instead, the new segment takes the header of a note, which the loader can do without. Only if
there is none do the headers move.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass

from mlwheel.base.advice import advice
from mlwheel.base.errors import InputError
from mlwheel.formats.elf.image import Header, Image
from mlwheel.formats.elf.memory import EXECUTE, PAGE, READ, WRITE
from mlwheel.formats.region import aligned
from mlwheel.formats.spliced import Piece, overlay

_TABLE_ALIGNMENT = 16
_MOST_PADDING = 128 << 20
# MIPS, for one, has more tags that depend on where the dynamic section is.
_MACHINES = {"EM_X86_64", "EM_386", "EM_AARCH64", "EM_ARM", "EM_PPC64", "EM_S390", "EM_RISCV"}
_MOVABLE_SEGMENTS = {"PT_INTERP", "PT_NOTE", "PT_GNU_PROPERTY", "PT_DYNAMIC"}
_MOVABLE_SECTIONS = {
    *("SHT_NOTE", "SHT_HASH", "SHT_GNU_HASH", "SHT_DYNSYM", "SHT_STRTAB", "SHT_DYNAMIC"),
    *("SHT_GNU_versym", "SHT_GNU_verneed", "SHT_GNU_verdef"),
}


@dataclass(frozen=True)
class _Move:
    old: range
    offset: int
    added: int


class Growth:
    """The layout of a grown file.

    `resized` maps the place of each table that must move to its new size. Make the tables with
    `address`, then pass them to `pieces`.
    """

    def __init__(self, image: Image, resized: Mapping[range, int]) -> None:
        if image.header.e_machine not in _MACHINES:
            raise InputError(f"the edit does not fit, and {image.header.e_machine} cannot be grown")
        _check_sound(image)
        # A program may also find the start of such data from its headers, which growing changes.
        if image.payload and image.segment("PT_INTERP"):
            raise InputError(
                "the edit does not fit, and the file cannot grow: it ends in appended data "
                f"({len(image.payload):,} bytes), which it may look for there. Link it with a "
                "longer search path to leave room, or leave it out with "
                + advice(command="--only", rule="`only`")
            )
        self._image = image
        # A library keeps appended data at its end, after the new segment.
        self._size = image.payload.start if image.payload else image.size
        self._last = max(image.loads, key=lambda load: load.p_vaddr)
        self._alignment = max(PAGE, *(load.p_align for load in image.loads))
        self._extends_last = (
            self._last.p_offset + self._last.p_filesz == self._size
            and self._last.p_filesz == self._last.p_memsz
            and not self._last.p_flags & EXECUTE
        )
        evicted = [] if self._extends_last else self._in_the_way()
        self._spare = None
        if evicted is None:
            self._spare, evicted = self._earlier_growth() or (_spare_header(image), None)
        self._moves_headers = evicted is None and self._spare is None
        self._start, self._bias = self._place_segment()

        if self._start - self._size > _MOST_PADDING:
            raise InputError(
                "the edit does not fit, and the file's layout leaves no way to grow it"
            )
        self._end = self._start
        if self._moves_headers:
            self._end += (len(image.segments) + 1) * image.header.e_phentsize
        self._moves = []
        sizes = {old: len(old) for old in evicted or []} | dict(resized)
        for old in sorted(sizes, key=lambda old: old.start):
            offset = self._end + (old.start - self._end) % _TABLE_ALIGNMENT
            self._moves.append(_Move(old, offset, sizes[old] - len(old)))
            self._end = offset + sizes[old]

    def moves(self, offset: int) -> bool:
        return self._move_of(offset) is not None

    def address(self, old_address: int) -> int:
        """Where the table that was at `old_address` is now."""
        offset = self._image.offset_of(old_address)
        move = self._move_of(offset)
        return move.offset + offset - move.old.start + self._bias if move else old_address

    def pieces(self, overwrites: dict[int, bytes], new: Mapping[range, list[Piece]]) -> list[Piece]:
        """The whole file. `new` has the content of resized tables; others move as they are."""
        image = self._image
        segments = self._segments()
        table = b"".join(image.structs.Elf_Phdr.build(segment) for segment in segments)
        header = copy(image.header)
        header.e_phnum = len(segments)

        tail: list[Piece] = []
        position = self._size
        if self._moves_headers:
            header.e_phoff = self._start
            tail += [bytes(self._start - position), table]
            position = self._start + len(table)
        for move in self._moves:
            tail += [bytes(move.offset - position)]
            tail += new.get(move.old) or overlay(move.old, overwrites)
            position = move.offset + len(move.old) + move.added

        headers = {0: image.structs.Elf_Ehdr.build(header)}
        if not self._moves_headers:
            headers[header.e_phoff] = table
            covered = range(header.e_phoff, header.e_phoff + len(table))
            overwrites = {
                at: data
                for at, data in overwrites.items()
                if not _overlap(range(at, at + len(data)), covered)
            }
        if image.sections:
            sections = map(self._moved_section, image.sections)
            headers[header.e_shoff] = b"".join(map(image.structs.Elf_Shdr.build, sections))
        return [*overlay(range(self._size), overwrites | headers), *tail, image.payload]

    def _new_header(self) -> range:
        header = self._image.header
        end = header.e_phoff + header.e_phnum * header.e_phentsize
        return range(end, end + header.e_phentsize)

    def _in_the_way(self) -> list[range] | None:
        """What must make way for one more program header, or None if it cannot."""
        image, wanted = self._image, self._new_header()
        # A segment's sections move together, and so do segments that share a section.
        groups = [_extent(s) for s in image.segments if s.p_type in _MOVABLE_SEGMENTS]
        evicted = set()
        fits = any(
            image.header.e_phoff in _extent(load) and wanted.stop <= _extent(load).stop
            for load in image.loads
        )
        for section in image.sections:
            extent = range(section.sh_offset, section.sh_offset + section.sh_size)
            if section.sh_type != "SHT_NOBITS" and _overlap(extent, wanted):
                holders = [group for group in groups if _overlap(group, extent)]
                fits &= bool(holders or (section.sh_addr and section.sh_type in _MOVABLE_SECTIONS))
                evicted.add(max(holders, key=len, default=extent))
        return list(evicted) if fits and image.sections else None

    def _earlier_growth(self) -> tuple[int, list[range]] | None:
        """The header and the tables of a last segment that holds nothing else, and so can go."""
        image, extent = self._image, _extent(self._last)
        inside = [
            s
            for s in image.sections
            if s.sh_addr and s.sh_type != "SHT_NOBITS" and s.sh_offset in extent
        ]
        is_movable = inside and all(s.sh_type in ("SHT_STRTAB", "SHT_DYNAMIC") for s in inside)
        if not is_movable or image.header.e_phoff in extent or self._last.p_memsz > len(extent):
            return None
        number = next(n for n, segment in enumerate(image.segments) if segment is self._last)
        return number, [range(s.sh_offset, s.sh_offset + s.sh_size) for s in inside]

    def _place_segment(self) -> tuple[int, int]:
        """The offset of the new contents, and their address less their offset."""
        image, alignment = self._image, self._alignment
        if self._extends_last:
            return self._size, self._last.p_vaddr - self._last.p_offset
        free = aligned(max(load.p_vaddr + load.p_memsz for load in image.loads), alignment)
        if not self._moves_headers:
            start = aligned(self._size, _TABLE_ALIGNMENT)
            return start, free + start % alignment - start
        # Headers that share a page with the data segment would be found in its zeroed end.
        start = aligned(self._size, alignment)
        if not image.segment("PT_INTERP"):
            return start, free - start
        # Before 5.18, Linux finds a program's headers by adding e_phoff to its base address.
        bias = image.loads[0].p_vaddr - image.loads[0].p_offset
        return max(start, free - bias), bias

    def _segments(self) -> list[Header]:
        image = self._image
        segments = [copy(segment) for segment in image.segments]
        last = next(n for n, segment in enumerate(image.segments) if segment is self._last)
        if not self._extends_last:
            last = max(n for n, s in enumerate(segments) if s.p_type == "PT_LOAD") + 1
            segments.insert(last, copy(self._last))
            self._put(segments[last], self._start)
            segments[last].p_flags, segments[last].p_align = READ, self._alignment
            if self._spare is not None:
                if self._spare < last:
                    del segments[self._spare]
                    last -= 1
                else:
                    del segments[self._spare + 1]
        segments[last].p_filesz = segments[last].p_memsz = self._end - segments[last].p_offset

        for segment in segments:
            if segment.p_type == "PT_PHDR":
                segment.p_filesz = segment.p_memsz = len(segments) * image.header.e_phentsize
                if self._moves_headers:
                    self._put(segment, self._start)
            elif segment.p_type in _MOVABLE_SEGMENTS and (move := self._move_of(segment.p_offset)):
                self._put(segment, move.offset + segment.p_offset - move.old.start)
                segment.p_filesz = segment.p_memsz = segment.p_filesz + move.added
                if segment.p_type == "PT_DYNAMIC":
                    # The loader relocates the dynamic section in place.
                    segments[last].p_flags |= WRITE
        return segments

    def _put(self, segment: Header, offset: int) -> None:
        segment.p_offset = offset
        segment.p_vaddr = segment.p_paddr = offset + self._bias

    def _moved_section(self, old: Header) -> Header:
        move = self._move_of(old.sh_offset)
        if move is None or old.sh_type == "SHT_NOBITS" or not (old.sh_size and old.sh_addr):
            return old
        section = copy(old)
        section.sh_offset += move.offset - move.old.start
        section.sh_addr = section.sh_offset + self._bias
        if move.added:
            section.sh_size = len(move.old) + move.added
        return section

    def _move_of(self, offset: int) -> _Move | None:
        return next((move for move in self._moves if offset in move.old), None)


def _spare_header(image: Image) -> int | None:
    """A note that PT_GNU_PROPERTY describes too, or else the last. Its section stays."""
    notes = [n for n, segment in enumerate(image.segments) if segment.p_type == "PT_NOTE"]
    property_notes = [_extent(s) for s in image.segments if s.p_type == "PT_GNU_PROPERTY"]
    return max(notes, key=lambda n: (_extent(image.segments[n]) in property_notes, n), default=None)


def _check_sound(image: Image) -> None:
    """The loader ignores what it does not use, but growing moves and rewrites all of it."""
    places = [(segment.p_offset, segment.p_filesz) for segment in image.segments]
    places += [(s.sh_offset, s.sh_size) for s in image.sections if s.sh_type != "SHT_NOBITS"]
    highest = max(load.p_vaddr + load.p_memsz + load.p_align for load in image.loads)
    if any(size and offset + size > image.size for offset, size in places):
        raise InputError("damaged ELF file: a section or a segment lies outside it")
    if highest >= 1 << 8 * image.word_size - 1:
        raise InputError("damaged ELF file: a segment lies outside the address space")


def _extent(segment: Header) -> range:
    return range(segment.p_offset, segment.p_offset + segment.p_filesz)


def _overlap(one: range, other: range) -> bool:
    return max(one.start, other.start) < min(one.stop, other.stop)
