"""The symbols of the libraries that a wheel may take from the system.

A file that was linked to such a library records a version for each symbol. These are for one that
was not, which works if something else has loaded the library.
"""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from mlwheel.native import policy

_BY_PATTERN = {
    "libgcc_s.so.1": re.compile(
        r"_Unwind_|__[a-z_]+([sdxt][ifc]\d?|_frame\w*|personality_v0|emutls\w+)$"
    ),
    "libatomic.so.1": re.compile(r"_*atomic_"),
    "libstdc++.so.6": re.compile(
        r"_Z(T[A-Za-z]|GV|GTt|T[hv]\w+?_)?P?K?(N[rVK]*)?(S[tabsiod]|9__gnu_cxx|10__cxxabiv1|11__gnu_debug)"
        r"|_Z(nw|na|dl|da)|_ZT[IS]P?K?[a-zD]|__(cxa|gxx|once|dynamic_cast)|_Unwind_"
    ),
    "libz.so.1": re.compile(
        r"(in|de)flate|gz|crc32|adler32|(un)?compress|zlib|zError|get_crc_table"
    ),
}


def is_known(library: str) -> bool:
    """Whether `defines` can tell."""
    return policy.is_glibc(library) or library in _BY_PATTERN


def defines(libraries: Iterable[str], symbol: str) -> bool:
    """glibc counts in any case, since Python has loaded it."""
    patterns = (_BY_PATTERN[name] for name in libraries if name in _BY_PATTERN)
    return symbol in _glibc() or any(pattern.match(symbol) for pattern in patterns)


def owner(symbol: str) -> str | None:
    return next((name for name, pattern in _BY_PATTERN.items() if pattern.match(symbol)), None)


@cache
def _glibc() -> frozenset[str]:
    lines = Path(__file__).with_name("glibc_symbols.txt").read_text().splitlines()
    return frozenset(name for line in lines if not line.startswith("#") for name in line.split())
