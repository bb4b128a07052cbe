"""What the loader does as it relocates a file, for x86_64 and aarch64.

A library can have millions of relocations, so they are taken in columns, a block at a time.
"""

import bisect
import itertools
import sys
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mlwheel.formats.elf import machine, symbols, tags
from mlwheel.formats.elf.image import Image
from mlwheel.formats.elf.memory import PAGE, WRITE, Memory

ENTRY_SIZE = 24
_BLOCK_SIZE = ENTRY_SIZE << 13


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


@dataclass(frozen=True)
class Relocations:
    fault: str = ""
    has_static_tls: bool = False
    """Whether its own thread-local variables must lie in the block that each thread starts with."""
    static_tls_imports: list[str] = field(default_factory=list)
    """The variables of other files that must."""


@dataclass(frozen=True)
class _Block:
    promised_relative: int
    """How many of its first entries the loader takes for relative ones, without looking."""
    places: Sequence[int]
    kinds: Sequence[int]
    symbols: Sequence[int]
    addends: Sequence[int]


def read_relocations(image: Image) -> Relocations:
    types = _TYPES.get(machine.cpu(image))
    if not types or sys.byteorder != "little":
        return Relocations()
    memory, slots = Memory(image), _function_slots(image)
    unfilled = sum(map(len, slots))
    thread_locals: set[int] = set()
    for block in _blocks(image, memory):
        kinds = set(block.kinds)
        # An entry of type 0 does nothing.
        places = sorted(itertools.compress(block.places, block.kinds))
        filled = {place for extent in slots for place in _within(places, extent)}
        unfilled -= len(filled)
        if fault := next(_faults(image, memory, types, block, kinds, places, filled), ""):
            return Relocations(fault)
        if types.static_tls in kinds:
            is_tls = map(types.static_tls.__eq__, block.kinds)
            thread_locals.update(itertools.compress(block.symbols, is_tls))
    if unfilled > 0 and image.header.e_type == "ET_DYN" and tags.RELR not in image.values:
        return Relocations("no relocation fills in one of its constructors or destructors")

    rows = [image.symbol(index) for index in sorted(thread_locals - {0})]
    imported = [image.string(name) for name, *_, section in rows if section == symbols.UNDEFINED]
    return Relocations("", len(imported) < len(thread_locals), imported)


def _faults(
    image: Image,
    memory: Memory,
    types: _Types,
    block: _Block,
    kinds: set[int],
    places: list[int],
    slots: set[int],
) -> Iterator[str]:
    known = {types.relative, types.resolved_by_code, types.static_tls, *types.others}
    for kind in sorted(kinds - known):
        yield f"it has a relocation of type {kind}, which the loader does not know"
    if kinds != {types.relative}:
        if set(block.kinds[: block.promised_relative]) - {types.relative}:
            yield "DT_RELACOUNT counts relocations that are not relative ones"
        # Without section headers, the count may leave out the symbols that no hash table has.
        if image.sections and max(block.symbols) >= max(image.symbol_count, 1):
            yield "a relocation names a symbol that it does not have"
    if not machine.has_text_relocations(image):
        yield from _unwritable(memory, places)
    if slots or types.resolved_by_code in kinds:
        for place, kind, addend in zip(block.places, block.kinds, block.addends, strict=True):
            fills_a_slot = kind == types.relative and place in slots
            if (fills_a_slot or kind == types.resolved_by_code) and not memory.is_code(addend):
                yield f"the loader would call address {addend:#x}, which is not executable code"


def _blocks(image: Image, memory: Memory) -> Iterator[_Block]:
    values = image.values
    tables = [(values.get(tags.RELA, 0), values.get(tags.RELASZ, 0), values.get(tags.RELACOUNT, 0))]
    if tags.PLTREL in values:
        tables.append((values.get(tags.JMPREL, 0), values.get(tags.PLTRELSZ, 0), 0))
    for address, size, relative in tables:
        size -= size % ENTRY_SIZE
        for at in range(0, size, _BLOCK_SIZE) if address else ():
            content = memory.read(address + at, min(_BLOCK_SIZE, size - at))
            words, halves = array("Q", content), array("I", content)
            promised = max(relative - at // ENTRY_SIZE, 0)
            yield _Block(promised, words[0::3], halves[2::6], halves[3::6], words[2::3])


def _within(places: list[int], extent: range) -> list[int]:
    start, stop = (bisect.bisect_left(places, at) for at in (extent.start, extent.stop))
    return places[start:stop]


def _function_slots(image: Image) -> list[range]:
    values = image.values
    arrays = {tags.INIT_ARRAY: tags.INIT_ARRAYSZ, tags.FINI_ARRAY: tags.FINI_ARRAYSZ}
    return [
        range(values[start], values[start] + values.get(size, 0) // 8 * 8, 8)
        for start, size in arrays.items()
        if start in values
    ]


def _unwritable(memory: Memory, places: list[int]) -> Iterator[str]:
    at = 0
    while at < len(places):
        if not memory.allows(WRITE, places[at]):
            yield f"a relocation writes to address {places[at]:#x}, which is not writable"
            return
        at = bisect.bisect_left(places, (places[at] // PAGE + 1) * PAGE, at)
