"""Finds room for new names in the dynamic string table."""

import itertools
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from mlwheel.formats.elf.image import Image

_SCAN_SIZE = 4096


@dataclass(frozen=True)
class StringPlan:
    offsets: dict[str, int]
    overwrites: dict[int, bytes]
    """By offset in the file. Dead names are blanked, so no build path stays behind in them."""
    appended: bytes
    """What did not fit. Unless it is empty, the table has to move."""


def plan_strings(
    image: Image, new: Iterable[str], dead: Collection[int], live: Collection[int]
) -> StringPlan:
    """Places `new` over the `dead` names, where neither `live` nor a symbol uses their bytes."""
    gaps = {gap: bytearray() for gap in _gaps(image, dead, live)}
    offsets: dict[str, int] = {}
    appended = bytearray()
    for text in sorted(set(new), key=lambda text: (-len(text), text)):
        encoded = text.encode(errors="surrogateescape") + b"\0"
        fitting = [gap for gap, used in gaps.items() if len(used) + len(encoded) <= len(gap)]
        gap = min(fitting, key=len, default=None)
        start, used = (gap.start, gaps[gap]) if gap else (len(image.strings), appended)
        offsets[text] = start + len(used)
        used += encoded
    overwrites = {
        image.strings[gap.start]: bytes(used.ljust(len(gap), b"\0")) for gap, used in gaps.items()
    }
    return StringPlan(offsets, overwrites, bytes(appended))


def _gaps(image: Image, dead: Collection[int], live: Collection[int]) -> list[range]:
    """Linkers store a name that ends another only once, so a dead name may share its bytes."""
    runs = {_run_around(image, offset) for offset in dead if offset}
    runs = {run for run in runs if not any(o.start < run.start < o.stop for o in runs)}
    if not runs:
        return []
    low, high = min(run.start for run in runs), max(run.stop for run in runs)
    references = itertools.chain([live], (names for _, names in image.symbol_names()))
    nearby = [offset for block in references for offset in block if low <= offset < high]
    gaps = []
    for run in sorted(runs, key=lambda run: run.start):
        start = min(offset for offset in dead if offset in run)
        stop = min((offset for offset in nearby if offset in run), default=run.stop)
        gaps.append(range(start, stop))
    return [gap for gap in gaps if gap]


def _run_around(image: Image, offset: int) -> range:
    """The whole stored name that holds `offset`, with the zeros that an earlier edit left."""
    table = image.strings
    start = offset
    while start > 1:
        before = image.read(table[max(start - _SCAN_SIZE, 0)], min(_SCAN_SIZE, start))
        start -= len(before) - (before.rfind(b"\0") + 1)
        if b"\0" in before:
            break
    stop = offset + len(image.string(offset).encode(errors="surrogateescape"))
    while stop < len(table):
        after = image.read(table[stop], min(_SCAN_SIZE, len(table) - stop))
        rest = after.lstrip(b"\0")
        stop += len(after) - len(rest)
        if rest:
            break
    return range(max(start, 1), stop)
