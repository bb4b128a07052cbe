"""Numbers and names for people."""

import re
from collections.abc import Callable, Iterable, Sequence

_MOST_LISTED = 5


def size(value: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if value >= scale:
            return f"{value / scale:.1f} {unit}"
    return count(value, "byte")


def count(value: int, noun: str) -> str:
    return f"{value:,} {noun}{'' if value == 1 else 's'}"


def listed(names: Sequence[str], spell: Callable[[str], str] = str) -> str:
    more = len(names) - _MOST_LISTED
    shown = ", ".join(map(spell, names[:_MOST_LISTED]))
    return f"{shown} and {more:,} more" if more > 0 else shown


def printable(text: str) -> str:
    """A name from a file may hold bytes that are not UTF-8, or that a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]+@", "****@", text)


def shown(line: str) -> str:
    """The form in which any line leaves a program. A line break in it cannot start another."""
    return printable(without_credentials(line))


def show(*lines: str) -> None:
    print(*map(shown, lines), sep="\n", flush=True)


def as_warnings(texts: Iterable[str]) -> str:
    return "".join(f"warning: {shown(text)}\n" for text in texts)
