"""The symbols of the libraries that a wheel may take from the system.

A file that was linked to such a library mostly records a version for each symbol. These are for one
that was not, which works if something else has loaded the library.
"""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from mlwheel.systems.linux import policy

_PATTERNS = {
    "libatomic.so.1": r"_*atomic_",
    "libexpat.so.1": r"XML_",
    "libgcc_s.so.1": (r"_Unwind_|__[a-z_]+([sdxt][ifc]\d?|_frame\w*|personality_v0|emutls\w+)$"),
    "libGL.so.1": r"_?gl",
    "libICE.so.6": r"_?Ice",
    "libSM.so.6": r"_?Sm",
    "libstdc++.so.6": (
        r"_Z(T[A-Za-z]|GV|GTt|T[hv]\w+?_)?P?K?(N[rVK]*)?"
        r"(S[tabsiod]|9__gnu_cxx|10__cxxabiv1|11__gnu_debug)"
        r"|_Z(nw|na|dl|da)|_ZT[IS]P?K?[a-zD]|__(cxa|gxx|once|dynamic_cast)|_Unwind_"
    ),
    "libz.so.1": (
        r"(in|de)flate|gz|crc32|adler32|(un)?compress(2|Bound)?$|zlib|zError|get_crc_table"
    ),
    **dict.fromkeys(["libX11.so.6", "libXext.so.6", "libXrender.so.1"], r"_?(X|DPMS|x)"),
    **dict.fromkeys(
        ["libglib-2.0.so.0", "libgobject-2.0.so.0", "libgthread-2.0.so.0"], r"_*g(lib)?_"
    ),
}
# A wheel takes CUDA's runtime from a package, and its names are as regular.
_PATTERNS |= {f"libcudart.so.{major}": r"_*cuda" for major in ("11.0", 12, 13)}
_NEWEST = (2, 999)


def is_known(library: str) -> bool:
    """Whether `defines` can tell."""
    return policy.is_glibc(library) or library in _PATTERNS


def defines(symbol: str, loaded: Iterable[str], linked: Iterable[str], tag: str) -> bool:
    """For a symbol without a version. glibc counts in any case, since Python has loaded it.

    Had one of the `linked` libraries that give everything a version defined it, it would have one.
    """
    libraries = set(loaded) - {name for name in linked if policy.is_fully_versioned(name)}
    if any(re.match(_PATTERNS[name], symbol) for name in libraries & _PATTERNS.keys()):
        return True
    if symbol.startswith("_ZGV") and "libmvec.so.1" in {*loaded}:
        return True
    promised = filter(None, map(policy.policy_for, tag.split(".")))
    oldest = min((one.level for one in promised if one.family == "manylinux"), default=_NEWEST)
    return symbol in _glibc() and _glibc()[symbol] <= oldest


@cache
def _glibc() -> dict[str, tuple[int, int]]:
    """Maps each symbol to the release that brought it."""
    text = Path(__file__).with_name("glibc_symbols.txt").read_text()
    groups = re.findall(r"^\[2\.(\d+)\]$([^[]*)", text, re.MULTILINE)
    return {name: (2, int(minor)) for minor, names in groups for name in names.split()}


def owner(symbol: str) -> str | None:
    """Only the C++ runtime's names are distinct enough to advise on."""
    return "libstdc++.so.6" if re.match(_PATTERNS["libstdc++.so.6"], symbol) else None
