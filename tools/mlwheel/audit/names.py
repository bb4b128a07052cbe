"""Symbols and lists, written for people."""

import shlex
from collections.abc import Callable, Sequence
from functools import lru_cache

_MOST_LISTED = 5


def listed(names: Sequence[str], spell: Callable[[str], str] = str) -> str:
    more = len(names) - _MOST_LISTED
    shown = ", ".join(map(spell, names[:_MOST_LISTED]))
    return f"{shown} and {more:,} more" if more > 0 else shown


def how_to_declare(library: str) -> str:
    return f'pass --provided {shlex.quote(library)}, or set `provided = ["{library}"]`'


@lru_cache
def demangled(symbol: str) -> str:
    """The C++ name as libstdc++ spells it, which users' waivers hold, or else the symbol itself."""
    if not (symbol.startswith(("_Z", "?")) and symbol.isascii()):
        return symbol
    # Imported here because it takes longer to load than a small wheel to audit.
    import demangle

    if symbol.startswith("?"):
        return _of_msvc(symbol)
    style = demangle.style("gnu", itanium={"expand_std_abbreviations": False})
    name = demangle.demangle(symbol, language="itanium", style=style)
    # That style leaves this space out in the constructors and destructors of streams and strings.
    return name.replace("<char>>::", "<char> >::")


def _of_msvc(symbol: str) -> str:
    """Spelt alike, without its type and access, so that the same globs match."""
    import demangle

    try:
        parts = demangle.signature(symbol, language="msvc")
    except demangle.DemanglingError:
        return symbol
    if parts.special and parts.is_data:
        return f"vtable for {parts.qualified_name}"
    if parts.special:
        return f"{parts.qualified_name}::{parts.special}"
    arguments = "" if parts.parameters is None else f"({', '.join(parts.parameters)})"
    return str(parts.qualified_name) + arguments
