"""torch's stable ABI: the C functions that every later release keeps, and when each came."""

import re
from functools import cache
from pathlib import Path

from mlwheel.base.errors import InputError

Release = tuple[int, int]

_FIRST = (2, 9)


def parse_release(text: str) -> Release:
    parts = re.fullmatch(r"(\d{1,4})\.(\d{1,4})", text)
    if not parts or (release := (int(parts[1]), int(parts[2]))) < _FIRST:
        raise InputError(f"{text!r} is not a torch release with a stable ABI, such as 2.10")
    return release


def is_stable_name(symbol: str) -> bool:
    return symbol.startswith(("aoti_torch_", "torch_"))


@cache
def first_releases() -> dict[str, Release]:
    found, release = {}, _FIRST
    for line in Path(__file__).with_name("stable_abi.txt").read_text().splitlines():
        if line[:1].isdigit():
            release = parse_release(line)
        elif not line.startswith("#"):
            found.update(dict.fromkeys(line.split(), release))
    return found
