"""Foresees which object files a linker for Windows or macOS takes from static archives."""

import struct
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mlwheel.base.errors import InputError, blame, refusing
from mlwheel.formats import ar
from mlwheel.formats.macho.symbols import for_cpu
from mlwheel.formats.pe.objects import is_for_link_time
from mlwheel.systems import System

_FIX = "Its symbols cannot be listed, so change that, or give the linker your own list of exports"
_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


@dataclass(frozen=True)
class Archive:
    """From `archives_request` in rules/private/cc/libraries.bzl."""

    is_whole: bool
    label: str
    path: Path


@dataclass(frozen=True)
class Taken:
    archive: Archive
    symbols: ar.ObjectFile
    reason: str = ""
    """The symbol that it is taken for, unless its archive is taken whole."""


def taken(
    system: System,
    archives: Sequence[Archive],
    entry_point: str,
    *,
    cpu: str = "",
    in_dlls: Container[str] = (),
) -> list[Taken]:
    """`in_dlls` has what the linked DLLs export. Their functions come first, and not their data."""
    found: list[Taken] = []
    offered: dict[str, Taken] = {}
    for archive in archives:
        for symbols in _objects(system, archive, cpu):
            if archive.is_whole:
                found.append(Taken(archive, symbols))
            else:
                for name in symbols.defined:
                    offered.setdefault(name, Taken(archive, symbols, name))
    defined = {name for one in found for name in one.symbols.defined}
    wanted = [entry_point, *(name for one in found for name in one.symbols.undefined)]
    for name in wanted:
        one = None if name in defined else offered.get(name)
        if one and (name not in in_dlls or one.symbols.defined[name].is_data):
            found.append(one)
            defined.update(one.symbols.defined)
            wanted += one.symbols.undefined
    return found


def _objects(system: System, archive: Archive, cpu: str) -> Iterator[ar.ObjectFile]:
    with blame(archive.label):
        content = for_cpu(archive.path.read_bytes(), cpu)
        if not content.startswith(ar.MAGIC):
            raise InputError(f"{archive.path} is a thin archive, or none for the target. {_FIX}")
        with refusing(f"{archive.path} is a damaged archive", ValueError, IndexError, struct.error):
            for member in (content[at.start : at.stop] for at in ar.members(content)):
                if member.startswith(_BITCODE) or is_for_link_time(member):
                    raise InputError(f"it is compiled for link-time optimisation. {_FIX}")
                if symbols := system.read_object(member):
                    yield symbols
