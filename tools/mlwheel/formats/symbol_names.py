"""Symbols as people write them."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from mlwheel.base.globs import matches


def unmatched(symbols: Iterable[str], globs: Sequence[str]) -> list[str]:
    return sorted(name for name in set(symbols) if not is_matched(name, globs))


def is_matched(symbol: str, globs: Sequence[str]) -> bool:
    """As in a version script, a glob also applies to the demangled name."""
    return (
        matches(symbol, globs)
        or matches(readable := demangled(symbol), globs)
        or matches(readable.partition("(")[0], globs)
    )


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
