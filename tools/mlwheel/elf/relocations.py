"""What the loader does as it relocates a file, for x86_64 and aarch64.

A library can have millions of relocations, so they are taken in columns, a block at a time.
"""

import bisect
import sys
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field

from mlwheel.elf import machine, symbols, tags
from mlwheel.elf.image import Image
from mlwheel.elf.memory import PAGE, WRITE, Memory

ENTRY_SIZE = 24
_BLOCK_SIZE = ENTRY_SIZE << 15


@dataclass(frozen=True)
class _Types:
    relative: int
    resolved_by_code: int
    static_tls: int
    others: frozenset[int]


_TYPES = {
    "x86_64": _Types(8, 37, 18, frozenset({0, 1, 2, 5, 6, 7, 10, 16, 17, 32, 33, 36, 38})),
    "aarch64": _Types(
        1027, 1032, 1030, frozenset({0, 257, 258, 1024, 1025, 1026, 1028, 1029, 1031})
    ),
}


@dataclass
class Relocations:
    faults: list[str] = field(default_factory=list)
    has_static_tls: bool = False
    """Whether its own thread-local variables must lie in the block that each thread starts with."""
    static_tls_imports: list[str] = field(default_factory=list)
    """The variables of other files that must."""


def read_relocations(image: Image) -> Relocations:
    found, types = Relocations(), _TYPES.get(machine.cpu(image))
    if not types or sys.byteorder != "little":
        return found
    memory = Memory(image)
    slots = _function_slots(image)
    filled: set[int] = set()
    infos: set[int] = set()
    for leading, places, kinds, addends in _blocks(image, memory):
        if set(kinds[:leading]) - {types.relative}:
            found.faults.append("DT_RELACOUNT counts relocations that are not relative ones")
        distinct = set(kinds)
        infos |= distinct
        ordered = (
            sorted(p for p, kind in zip(places, kinds, strict=True) if kind)
            if 0 in distinct
            else sorted(places)
        )
        if not machine.has_text_relocations(image):
            found.faults += _unwritable(memory, ordered)
        wanted = {
            p
            for extent in slots
            for p in ordered[
                bisect.bisect_left(ordered, extent.start) : bisect.bisect_left(ordered, extent.stop)
            ]
        }
        if wanted or types.resolved_by_code in distinct:
            filled |= wanted
            found.faults += (
                f"the loader would call address {addend:#x}, which is not executable code"
                for place, kind, addend in zip(places, kinds, addends, strict=True)
                if kind == types.resolved_by_code or (place in wanted and kind == types.relative)
                if not memory.is_code(addend)
            )

    is_relocatable = image.header.e_type == "ET_DYN" and tags.RELR not in image.values
    if is_relocatable and len(filled) < sum(map(len, slots)):
        found.faults.append("no relocation fills in one of its constructors or destructors")
    known = {types.relative, types.resolved_by_code, types.static_tls, *types.others}
    for kind in sorted({info & 0xFFFFFFFF for info in infos} - known):
        found.faults.append(f"it has a relocation of type {kind}, which the loader does not know")
    # Without section headers, the count may leave out the symbols that no hash table has.
    if image.sections and max(infos, default=0) >> 32 >= max(image.symbol_count, 1):
        found.faults.append("a relocation names a symbol that it does not have")
        return found
    for index in sorted(info >> 32 for info in infos if info & 0xFFFFFFFF == types.static_tls):
        name, *_, section = image.symbol(index)
        if index and section == symbols.UNDEFINED:
            found.static_tls_imports.append(image.string(name))
        else:
            found.has_static_tls = True
    return found


def _blocks(
    image: Image, memory: Memory
) -> Iterator[tuple[int, "array[int]", "array[int]", "array[int]"]]:
    """How many of the first are promised to be relative, and the three columns."""
    values = image.values
    tables = [(values.get(tags.RELA), values.get(tags.RELASZ, 0), values.get(tags.RELACOUNT, 0))]
    if tags.PLTREL in values:
        tables.append((values.get(tags.JMPREL), values.get(tags.PLTRELSZ, 0), 0))
    for address, size, leading in tables:
        size -= size % ENTRY_SIZE
        for at in range(0, size, _BLOCK_SIZE) if address else ():
            words = array("Q", memory.read((address or 0) + at, min(_BLOCK_SIZE, size - at)))
            yield max(leading - at // ENTRY_SIZE, 0), words[0::3], words[1::3], words[2::3]


def _function_slots(image: Image) -> list[range]:
    values = image.values
    return [
        range(values[start], values[start] + values.get(size, 0) // 8 * 8, 8)
        for start, size in (
            (tags.INIT_ARRAY, tags.INIT_ARRAYSZ),
            (tags.FINI_ARRAY, tags.FINI_ARRAYSZ),
        )
        if start in values
    ]


def _unwritable(memory: Memory, places: list[int]) -> Iterator[str]:
    at = 0
    while at < len(places):
        if not memory.allows(WRITE, places[at]):
            yield f"a relocation writes to address {places[at]:#x}, which is not writable"
            return
        at = bisect.bisect_left(places, (places[at] // PAGE + 1) * PAGE, at)
