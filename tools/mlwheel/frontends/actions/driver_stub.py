"""Writes C that defines each function of CUDA's driver, for a library that is only linked to."""

import re
from dataclasses import dataclass
from pathlib import Path

# Macros add these for per-thread default streams.
_ENDINGS = ("", "_ptds", "_ptsz")
_ALIAS = 'void {}(void) __attribute__((alias("nothing"), visibility("default")));\n'


@dataclass(frozen=True)
class DriverStubRequest:
    headers: tuple[Path, ...]
    output: Path


def run(request: DriverStubRequest) -> None:
    text = "".join(path.read_text(errors="replace") for path in request.headers)
    names = sorted(set(re.findall(r"\bcu[A-Z]\w+", text)))
    aliases = dict.fromkeys(_ALIAS.format(name + end) for name in names for end in _ENDINGS)
    request.output.write_text("static void nothing(void) {}\n" + "".join(aliases))
