"""Makes conda-forge's GCC, unpacked in `env`, link for a system with an old libstdc++.

python3 -m repo.gcc TRIPLE NEWEST_VERSION...

A program links to a stub with the symbols of those versions, such as GLIBCXX_3.4.24, and takes any
others from an archive. The archive defines nothing that the system's library has, so a process
keeps one set of streams and locales.
"""

from __future__ import annotations

import re
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from repo.host import HostError, run_main

_ENV = Path("env")
_ARCHIVE_MAGIC_SIZE, _MEMBER_HEADER_SIZE = 8, 60
_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_SYMBOL_TABLE, _GLOBAL, _HIDDEN = 2, 1, 2

# Since GCC 13, <iostream> refers to this name, and leaves it to the library to construct std::cout.
_STREAMS_NAME = b"_ZSt21ios_base_library_initv"
_STREAMS = """
#include <ios>
namespace std { __attribute__((visibility("hidden"))) void ios_base_library_init() {} }
static std::ios_base::Init streams __attribute__((init_priority(101)));
"""


_EXPORT = re.compile(r"\d+: \w+ +(\w+) (FUNC|OBJECT|TLS) +\w+ +\w+ +\d+ (\w+)@@?(\S+)")
_PLACES = {
    "FUNC": (".text", "function"),
    "OBJECT": (".bss", "object"),
    "TLS": ('.section .tbss,"awT",%nobits', "tls_object"),
}


class _Export(NamedTuple):
    size: str
    kind: str
    name: str
    version: str


def main() -> None:
    triple, *newest = sys.argv[1:]

    def tool(name: str, *arguments: str | Path, text: str = "") -> str:
        command = [_ENV / f"bin/{triple}-{name}", *arguments]
        result = subprocess.run(command, input=text, text=True, capture_output=True, check=False)
        if result.returncode:
            raise HostError(f"{command[0]} failed:\n{result.stderr}")
        return result.stdout

    _make_relocatable()
    (folder,) = _ENV.glob(f"lib/gcc/{triple}/*/")
    real = next(_ENV.rglob(f"{triple}/**/libstdc++.so.6"))
    exports = _old_exports(tool("readelf", "--wide", "--dyn-syms", real), newest)
    Path("stub.map").write_text(_version_script(exports))
    flags = ["-shared", "-nostdlib", "-Wl,-soname,libstdc++.so.6,--version-script=stub.map"]
    tool("gcc", *flags, "-xassembler", "-", "-o", folder / "libstdc++_stub.so", text=_stub(exports))

    archive = folder / "libstdc++_nonshared.a"
    content = bytearray(next(_ENV.rglob("libstdc++.a")).read_bytes())
    old = {_STREAMS_NAME, *(export.name.encode() for export in exports)}
    for start in _objects(content):
        _keep_only_new(content, start, old)
    archive.write_bytes(content)
    flags = ["-O2", "-fPIC", "-no-canonical-prefixes", "-c", "-xc++", "-"]
    tool("gcc", *flags, "-o", "streams.o", text=_STREAMS)
    tool("ar", "rsD", archive, "streams.o")

    # The linker looks in this folder first.
    (folder / "libstdc++.so").unlink(missing_ok=True)
    (folder / "libstdc++.so").write_text(f"GROUP ( libstdc++_stub.so {archive.name} )\n")


def _old_exports(table: str, newest: list[str]) -> list[_Export]:
    """Each name in its last version that is old enough."""

    def parts(version: str) -> tuple[str, list[int]]:
        prefix, _, numbers = version.rpartition("_")
        return prefix, [int(number) for number in numbers.split(".") if number.isdigit()]

    limits = dict(map(parts, newest))
    exports = sorted(
        (_Export(*row) for row in _EXPORT.findall(table)), key=lambda e: parts(e.version)
    )
    by_name = {}
    for export in exports:
        prefix, numbers = parts(export.version)
        if numbers <= limits.get(prefix, numbers):
            by_name[export.name] = export
    return list(by_name.values())


def _stub(exports: list[_Export]) -> str:
    """A program copies a variable's bytes when it starts, so sizes must be the real ones."""
    lines = []
    for size, kind, name, _ in exports:
        section, symbol_type = _PLACES[kind]
        lines += [section, ".balign 32", f".globl {name}", f".type {name}, %{symbol_type}"]
        lines += [f".size {name}, {size}", f"{name}: .zero {size}"]
    return "\n".join([*lines, '.section .note.GNU-stack,"",%progbits\n'])


def _version_script(exports: list[_Export]) -> str:
    by_version: dict[str, list[str]] = {}
    for export in exports:
        by_version.setdefault(export.version, []).append(f"{export.name};")
    return "".join(f"{version} {{ {' '.join(names)} }};\n" for version, names in by_version.items())


def _make_relocatable() -> None:
    # conda's specs would put the folder that gcc was built in into every search path.
    for specs in _ENV.glob("lib/gcc/*/*/specs"):
        specs.unlink()
    # ld puts the sysroot before a script's paths only if it lies within, which a link does not.
    for script in _ENV.glob("*/sysroot/usr/lib64/*.so"):
        if script.is_file() and (text := script.read_bytes()).startswith(b"/* GNU ld script"):
            script.write_bytes(re.sub(rb"(?<= )(/usr)?/lib(64)?/", b"", text))


def _objects(archive: bytearray) -> Iterator[int]:
    """Where each starts."""
    at = _ARCHIVE_MAGIC_SIZE
    while at < len(archive):
        start, size = at + _MEMBER_HEADER_SIZE, int(archive[at + 48 : at + 58])
        if archive.startswith(b"\x7fELF", start):
            yield start
        at = start + size + size % 2


def _keep_only_new(archive: bytearray, start: int, old: set[bytes]) -> None:
    """Turns each old definition into a reference, and hides the others."""
    table, count = struct.unpack_from("<40xQ12xH", archive, start)
    sections = [
        _SECTION.unpack_from(archive, start + table + n * _SECTION.size) for n in range(count)
    ]
    for _, kind, _, _, offset, size, names, first_global, _, _ in sections:
        for number in range(first_global, size // _SYMBOL.size) if kind == _SYMBOL_TABLE else ():
            at = start + offset + number * _SYMBOL.size
            name, info, _, section, value, length = _SYMBOL.unpack_from(archive, at)
            name_at = start + sections[names][4] + name
            if section and bytes(archive[name_at : archive.index(0, name_at)]) in old:
                _SYMBOL.pack_into(archive, at, name, _GLOBAL << 4 | info & 0xF, 0, 0, 0, 0)
            elif section:
                _SYMBOL.pack_into(archive, at, name, info, _HIDDEN, section, value, length)


if __name__ == "__main__":
    run_main(main)
