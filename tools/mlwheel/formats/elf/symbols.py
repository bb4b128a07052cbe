"""What a file takes from others and offers to them."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from mlwheel.base import limits
from mlwheel.formats.elf import tags
from mlwheel.formats.elf.image import Image

UNDEFINED = 0
_LOCAL, _WEAK = 0, 2
_VISIBLE = (0, 3)
_VERSION_INDEX = 0x7FFF
# How far before a piece of text the name that holds it may start.
_LONGEST_PREFIX = 256


class Import(NamedTuple):
    name: str
    is_weak: bool
    library: str | None
    """Where the linker found it. Only a versioned symbol records that."""
    version: str | None


def imports(image: Image) -> Iterator[Import]:
    versions = {
        version.number & _VERSION_INDEX: (image.string(need.library), image.string(version.name))
        for need in image.version_needs
        for version in need.versions
    }
    table = image.offset_of(image.values[tags.VERSYM]) if tags.VERSYM in image.values else None
    for number, name, is_weak in _undefined(image):
        entry = image.read_array("H", table + 2 * number, 1, "version table")[0] if table else 0
        index = entry & _VERSION_INDEX
        yield Import(image.string(name), is_weak, *versions.get(index, (None, None)))


def uses_any(image: Image, names: Collection[str]) -> bool:
    return any(image.uncounted_string(name) in names for _, name, _ in _undefined(image))


def _undefined(image: Image) -> list[tuple[int, int, bool]]:
    """The index and the name of each, and whether it is weak."""
    undefined = []
    for first, sections in image.symbol_sections():
        # Linkers put them together, so most blocks have none.
        rows = image.symbols(first, len(sections)) if UNDEFINED in sections else ()
        for number, (name, info, _, section) in enumerate(rows, first):
            if section == UNDEFINED and name and info >> 4 != _LOCAL:
                undefined.append((number, name, info >> 4 == _WEAK))
        limits.IMPORTS.check(len(undefined))
    return undefined


def is_exported(info: int, other: int, section: int) -> bool:
    return section != UNDEFINED and info >> 4 != _LOCAL and other & 3 in _VISIBLE


def has_unknown_version(image: Image) -> bool:
    if tags.VERSYM not in image.values:
        return False
    numbers = [version.number for need in image.version_needs for version in need.versions]
    numbers += [version.number for _, version in image.defined_versions]
    highest = max([1, *(n & _VERSION_INDEX for n in numbers)])
    table = image.read_array("H", image.offset_of(image.values[tags.VERSYM]), image.symbol_count)
    return any(number & _VERSION_INDEX > highest for number in set(table))


def exports(image: Image, *containing: str) -> Iterator[str]:
    """Given some text, only the names that hold it, which is far quicker in a large library."""
    if not image.dynamic:
        return
    starts: set[int] = set()
    for at in image.find(image.strings, *(text.encode() for text in containing)):
        offset = at - image.strings.start
        starts.update(range(offset - _LONGEST_PREFIX, offset + 1))
    if containing and not starts:
        return
    for first, names in image.symbol_names():
        if containing and starts.isdisjoint(names):
            continue
        for name, info, other, section in image.symbols(first, len(names)):
            if containing and name not in starts:
                continue
            if is_exported(info, other, section) and name not in image.version_definitions:
                text = image.uncounted_string(name)
                if not containing or any(piece in text for piece in containing):
                    yield text
