"""Where glibc's loader looks for a library when no file or variable leads it."""

import os
import struct
from functools import cache
from pathlib import Path

_CACHE = Path("/etc/ld.so.cache")
_CACHE_MAGIC = b"glibc-ld.so.cache1.1"
_CACHE_HEADER = struct.Struct("=20sI24x")
_CACHE_ENTRY = struct.Struct("=4xII4xQ")
_DEFAULT_FOLDERS = (
    *("/lib/{cpu}-linux-gnu", "/usr/lib/{cpu}-linux-gnu"),
    *("/lib64", "/usr/lib64", "/lib", "/usr/lib", "/usr/local/lib"),
)


def usual_places(name: str, cpu: str) -> list[Path]:
    defaults = (Path(folder.format(cpu=cpu), name) for folder in _DEFAULT_FOLDERS)
    return [*_cached().get(name, []), *defaults]


@cache
def _cached() -> dict[str, list[Path]]:
    # Before glibc 2.32, a table in an older format comes first.
    _, magic, rest = (_CACHE.read_bytes() if _CACHE.exists() else b"").partition(_CACHE_MAGIC)
    table = magic + rest

    def text(at: int) -> str:
        return os.fsdecode(table[at : table.index(0, at)])

    listed: dict[str, list[Path]] = {}
    for index in range(_CACHE_HEADER.unpack_from(table)[1] if table else 0):
        at = _CACHE_HEADER.size + index * _CACHE_ENTRY.size
        name, path, capabilities = _CACHE_ENTRY.unpack_from(table, at)
        # A build for this machine's own CPU would not run on everyone's.
        if not capabilities:
            listed.setdefault(text(name), []).append(Path(text(path)))
    return listed
