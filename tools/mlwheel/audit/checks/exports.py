"""`exports`: an extension has its entry point, and one that the rules built has little else."""

import posixpath
from collections.abc import Iterable, Iterator
from functools import partial

from mlwheel.audit.checks.python_abi import SUFFIXED, is_for_import
from mlwheel.audit.names import demangled, listed
from mlwheel.audit.subject import Finding, Subject
from mlwheel.audit.waivers import summed_up
from mlwheel.base.globs import matches
from mlwheel.formats import elf

# Some linkers export these whatever they are told.
_FROM_THE_LINKER = {"__bss_start", "_edata", "_end", "_fini", "_init"}


def check(subject: Subject) -> Iterator[Finding]:
    yield from _not_libraries(subject)
    for member, native in subject.natives.items():
        wanted = _entry_points(member) or list(filter(None, [native.entry_point]))
        is_missing = wanted and set(wanted).isdisjoint(native.facts.entry_points)
        if is_missing and (native.entry_point or is_for_import(subject, member)):
            fix = "Define that with PyMODINIT_FUNC, and keep it visible"
            if others := native.facts.entry_points:
                fix = f"It has {listed(others)}: rename the file or the module"
            message = f"it does not export {wanted[0]}, so Python cannot import it. {fix}"
            yield Finding("exports", member, message, wanted[0])
        leak = partial(_leak, member)
        yield from summed_up(native.unlisted_exports, leak, subject.options.waivers)


def unlisted(exports: Iterable[str], globs: list[str]) -> list[str]:
    """As in a version script, a glob with :: applies to the demangled name."""
    return sorted(
        name
        for name in set(exports) - _FROM_THE_LINKER
        if not matches(name, globs)
        and not matches(readable := demangled(name), globs)
        and not matches(readable.partition("(")[0], globs)
    )


def _not_libraries(subject: Subject) -> Iterator[Finding]:
    if "linux" not in subject.wheel.identity.platform:
        return
    for member, file in subject.wheel.files.items():
        if member in subject.natives or not (name := SUFFIXED.fullmatch(member)):
            continue
        is_for_linux = not name[3] or "linux" in name[3]
        if is_for_linux and not elf.is_loadable(file.head(elf.HEAD_SIZE)):
            message = (
                "it is named as an extension, and is not a shared library. "
                "Ship the built file, not a placeholder or a Git LFS pointer"
            )
            yield Finding("exports", member, message)


def _leak(member: str, symbols: list[str]) -> Finding:
    message = (
        f"it exports {listed(symbols, demangled)}, which other modules could bind to. "
        "Hide that, or list it in `exports`"
    )
    return Finding("exports", member, message, demangled(symbols[0]), symbol=symbols[0])


def _entry_points(member: str) -> list[str]:
    name = SUFFIXED.fullmatch(member)
    return entry_points_of(name[1]) if name else []


def entry_points_of(path: str) -> list[str]:
    """Those that Python tries, for an extension's path without its suffix."""
    module = posixpath.basename(path.removesuffix("/__init__"))
    ending = f"_{module}" if module.isascii() else "U_" + module.encode("punycode").decode()
    return [prefix + ending.replace("-", "_") for prefix in ("PyInit", "PyModExport")]
