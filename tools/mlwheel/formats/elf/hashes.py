"""The hash tables through which the loader finds a file's symbols."""

import itertools
import operator
from array import array
from collections.abc import Iterator

from mlwheel.base.errors import InputError
from mlwheel.formats.elf import symbols, tags
from mlwheel.formats.elf.image import Image

_WORD = 0xFFFFFFFF
_POWERS = [pow(33, exponent, _WORD + 1) for exponent in range(512)]
# A tool that damages a table damages much of it, so a sample tells as much as all of a large one.
_MOST_LOOKED_UP = 64
_LONGEST_CHAIN = 100_000


def gnu_hash(name: str) -> int:
    text, value = name.encode(errors="surrogateescape"), 5381
    step = len(_POWERS) - 1
    for piece in (text[at : at + step] for at in range(0, len(text), step)):
        value = (
            value * _POWERS[len(piece)] + sum(map(operator.mul, reversed(piece), _POWERS)) & _WORD
        )
    return value


def sysv_hash(name: str) -> int:
    value = 0
    for byte in name.encode(errors="surrogateescape"):
        value = (value << 4) + byte
        value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
    return value


def export_hashes(image: Image) -> bytes:
    """The GNU hash of each exported name, as native words whose lowest bit means nothing.

    A library can have 100 MB of names, and its table has these ready.
    """
    if tags.GNU_HASH not in image.values:
        return array("I", map(gnu_hash, symbols.exports(image))).tobytes()
    table = _GnuTable(image)
    count = max(image.symbol_count - table.first_symbol, 0) if table.has_symbols else 0
    return image.read_array("I", table.chains_at, count, "hash table").tobytes()


def unreachable(image: Image) -> Iterator[str]:
    """Exported symbols that the loader would not find."""
    table = _GnuTable(image) if tags.GNU_HASH in image.values else None
    step = max(image.symbol_count // _MOST_LOOKED_UP, 1)
    for index in range(0, image.symbol_count, step):
        row = image.symbol(index)
        if symbols.is_exported(*row[1:]):
            name = image.uncounted_string(row[0])
            chain = table.chain(name) if table else _sysv_chain(image, name)
            if index not in itertools.islice(chain, _LONGEST_CHAIN):
                yield name


def _number(image: Image, at: int, form: str = "I") -> int:
    return image.read_array(form, at, 1, "hash table")[0]


class _GnuTable:
    def __init__(self, image: Image) -> None:
        self._image = image
        at = image.offset_of(image.values[tags.GNU_HASH])
        header = image.read_array("I", at, 4, "hash table")
        self._buckets, self.first_symbol, self._filter_words, self._shift = header
        if self._filter_words.bit_count() != 1:
            raise InputError("its symbol hash table has a filter of a size that the loader refuses")
        self._filter_at = at + 16
        self._buckets_at = self._filter_at + self._filter_words * image.word_size
        self.chains_at = self._buckets_at + 4 * self._buckets

    @property
    def has_symbols(self) -> bool:
        return any(self._image.read(self._buckets_at, 4 * self._buckets, "hash table"))

    def chain(self, name: str) -> Iterator[int]:
        image, value, bits = self._image, gnu_hash(name), 8 * self._image.word_size
        at = self._filter_at + value // bits % self._filter_words * image.word_size
        word = _number(image, at, "Q" if bits == 64 else "I")
        if self._buckets and word >> value % bits & word >> (value >> self._shift % 32) % bits & 1:
            index = _number(image, self._buckets_at + 4 * (value % self._buckets))
            while index >= max(self.first_symbol, 1):
                stored = _number(image, self.chains_at + 4 * (index - self.first_symbol))
                if stored | 1 == value | 1:
                    yield index
                index = 0 if stored & 1 else index + 1


def _sysv_chain(image: Image, name: str) -> Iterator[int]:
    if tags.HASH not in image.values:
        return
    at = image.offset_of(image.values[tags.HASH])
    form, size = ("Q", 8) if image.header.e_machine == "EM_S390" else ("I", 4)
    if buckets := _number(image, at, form):
        index = _number(image, at + size * (2 + sysv_hash(name) % buckets), form)
        while index:
            yield index
            index = _number(image, at + size * (2 + buckets + index), form)
