"""The symbol table: of an object file, and what a linked file takes from others."""

import io
import struct
from collections.abc import Iterator
from typing import NamedTuple

from mlwheel.base import limits
from mlwheel.formats.ar import Definition, ObjectFile
from mlwheel.formats.macho.image import CPUS, DYSYMTAB, MAGIC, SYMTAB, Image, slice_entries
from mlwheel.formats.native import is_python_symbol
from mlwheel.formats.region import Region

_ROW = struct.Struct("<IBxHQ")
_DEBUG, _HIDDEN, _KIND, _EXTERNAL = 0xE0, 0x10, 0x0E, 0x01
_WEAK_REFERENCE = 0x40
_ANY_LIBRARY = 0xFE


class _Symbol(NamedTuple):
    name: str
    kind: int
    flags: int
    value: int


def read_object(content: bytes) -> ObjectFile | None:
    """None for anything else. An export list need not say what is data, so this does not."""
    if not content.startswith(MAGIC):
        return None
    found = ObjectFile({}, [])
    for name, kind, _, value in _external(Image(Region(io.BytesIO(content)))):
        if kind & _KIND or value:
            found.defined[name] = Definition(is_data=False, can_be_exported=not kind & _HIDDEN)
        else:
            found.undefined.append(name)
    return found


def for_cpu(content: bytes, cpu: str) -> bytes:
    """That CPU's part of a universal file, such as a vendor's archive. Any other file stays."""
    file = Region(io.BytesIO(content))
    parts = (file.read(*one[2:4]) for one in slice_entries(file) if CPUS.get(one[0]) == cpu)
    return next(parts, content)


def imports(image: Image) -> tuple[dict[str, list[str]], list[str]]:
    """A file's `bound_imports` and `free_imports`."""
    libraries, free = dict(enumerate(image.linkage.needed, 1)), []
    bound: dict[str, list[str]] = {}
    for command in image.each(DYSYMTAB):
        first, count = command.unpack("<2I", 24)
        limits.IMPORTS.check(count)
        for name, _, flags, _ in _external(image, range(first, first + count)):
            if flags & _WEAK_REFERENCE:
                continue
            if flags >> 8 in libraries:
                bound.setdefault(libraries[flags >> 8], []).append(name)
            # With -flat_namespace, the system's symbols name no library either.
            elif flags >> 8 == _ANY_LIBRARY or is_python_symbol(name):
                free.append(name)
    return bound, sorted(free)


def _external(image: Image, rows: range | None = None) -> Iterator[_Symbol]:
    for command in image.each(SYMTAB):
        table, count, strings_at, strings_size = command.unpack("<4I", 8)
        rows = range(count) if rows is None else rows
        limits.SYMBOLS.check(len(rows))
        strings, names_size = image.file.read(strings_at, strings_size), 0
        data = image.file.read(table + rows.start * _ROW.size, len(rows) * _ROW.size)
        for at, kind, flags, value in _ROW.iter_unpack(data):
            if kind & _EXTERNAL and not kind & _DEBUG:
                name = strings[at : strings.find(0, at)].decode(errors="surrogateescape")
                limits.NAMES_SIZE.check(names_size := names_size + len(name))
                yield _Symbol(name.removeprefix("_"), kind, flags, value)
