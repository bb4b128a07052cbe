"""Symbols and lists, written for people."""

import ctypes
import shlex
from collections.abc import Callable, Sequence
from functools import cache

_MOST_LISTED = 5


def listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def as_provided(library: str) -> str:
    return f'pass --provided {shlex.quote(library)}, or set `provided = ["{library}"]`'


def demangled(symbol: str) -> str:
    """The C++ name. Where the machine has no C++ library to ask, the symbol as it is."""
    return _demangler()(symbol) if symbol.startswith("_Z") and symbol.isascii() else symbol


@cache
def _demangler() -> Callable[[str], str]:
    try:
        library = ctypes.CDLL("libstdc++.so.6")
    except OSError:
        return str
    demangle = library["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p

    def call(symbol: str) -> str:
        address = demangle(symbol.encode(), None, None, None)
        if not address:
            return symbol
        text = ctypes.string_at(address).decode(errors="replace")
        library.free(ctypes.c_void_p(address))
        return text

    return call
