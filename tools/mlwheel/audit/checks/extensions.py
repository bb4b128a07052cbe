"""`python-abi` and `exports`: what holds for extension modules on every system."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from mlwheel.audit.checks.exports import entry_points_of
from mlwheel.audit.names import listed
from mlwheel.audit.subject import CompiledPython, Finding, Severity, Subject
from mlwheel.audit.variants import release_of

# The groups are the module's path, and the Python of a name that is tied to one.
_NAME = re.compile(
    r"((?:.*/)?[^./]+)(?:\.abi3t?|\.(?:cp|cpython-)(\d+t?)[a-z]*(?:-[\w-]+)?)?\.(?:pyd|so)"
)
_FIRST_FREE_THREADED = 13


def check(
    subject: Subject,
    entry_points: Mapping[str, Sequence[str]],
    needed: Collection[str],
) -> Iterator[Finding]:
    """`entry_points` has those of each file that uses Python, and `needed` the linked names."""
    pairs = sorted({tuple(tag.split("-")[:2]) for tag in subject.wheel.identity.tags})
    names = [name for name in map(_NAME.fullmatch, entry_points) if name and entry_points[name[0]]]
    for member in entry_points:
        for compiled in subject.options.pythons.get(member, ()):
            if member.endswith(".abi3.so") and not compiled.floor:
                message = (
                    "it is named abi3, and not all its sources are compiled with -DPy_LIMITED_API. "
                    "Symbols do not show what macros did. Pass that, unless the source defines it"
                )
                yield Finding("python-abi", member, message, "Py_LIMITED_API", "warning")
            for python, abi in pairs:
                if cause := _contradiction(member, compiled, python, abi):
                    fix = "Let the wheel derive its tags, and give the file that Python's headers"
                    message = f"{cause}, and the wheel is tagged {python}-{abi}. {fix}"
                    yield Finding("python-abi", member, message, abi)
    modules = [name for name in names if posixpath.basename(name[0]) not in needed]
    for python in (python for python, abi in pairs if abi == "none"):
        yield from _for_either_threading(subject, modules, python)
    for name in modules:
        yield from _misnamed(subject, name, entry_points[name[0]])


def _contradiction(member: str, compiled: CompiledPython, python: str, abi: str) -> str:
    name, digits = _NAME.fullmatch(member), python[3:]
    floor = compiled.floor
    if name and name[2]:
        # The check of its name holds that to the tags.
        wanted = f"cp{name[2]}"
    elif abi == "abi3" or member.endswith(".abi3.so"):
        # Without a floor, its source may define Py_LIMITED_API, and its symbols are checked.
        wanted = "" if not floor else python
    else:
        wanted = python if abi == "none" else abi
    if floor and wanted:
        is_too_new = digits.isdecimal() and floor > int(digits)
        return f"it was compiled with Py_LIMITED_API for 3.{floor}" if is_too_new else ""
    is_met = wanted in ("", compiled.abi) or (abi == "none" and f"{wanted}t" == compiled.abi)
    return "" if is_met else f"it was compiled with the headers of {compiled.abi}"


def _for_either_threading(
    subject: Subject, modules: list[re.Match[str]], python: str
) -> Iterator[Finding]:
    """A tag such as cp313-none admits Python with the GIL and without, and a file serves one."""
    digits = python[3:]
    if python.startswith("cp") and digits.isdecimal() and int(digits) >= _FIRST_FREE_THREADED:
        severity: Severity = "error"
    elif python == "py3":
        # In a wheel that claims every Python, a module is often an optional one.
        severity, natives = "warning", subject.natives
        modules = [m for m in modules if m[0] in natives and natives[m[0]].facts.python_imports]
    else:
        return
    threaded = {name[1] for name in modules if (name[2] or "").endswith("t")}
    locked = {name[1] for name in modules if not (name[2] or "").endswith("t")}
    for name in [name for name in modules if name[1] in threaded ^ locked][:1]:
        other = "with the GIL" if name[1] in threaded else "that is free-threaded"
        message = (
            f"a Python {other} installs a wheel tagged {python}-none, and cannot import this. "
            "Give the wheel the Python ABI tag that the file was built for"
        )
        yield Finding("python-abi", name[0], message, "none", severity)


def _misnamed(subject: Subject, name: re.Match[str], own: Sequence[str]) -> Iterator[Finding]:
    """For a plain .so. One with a Python's suffix is checked whether or not it is a module."""
    member, wanted = name[0], entry_points_of(name[1])
    if member != f"{name[1]}.so" or not set(wanted).isdisjoint(own):
        return
    if release_of(member, own):
        return
    # A loader module takes any name.
    modules = [symbol.partition("_")[2] for symbol in own]
    if not (subject.code.imports_by_path(member, modules) or subject.code.opens(member)):
        message = (
            f"it does not export {wanted[0]}, so Python cannot import it. "
            f"It has {listed(own)}: rename the file or the module"
        )
        # TensorFlow's pywrap leaves such a spare copy of a module.
        files, folder = subject.wheel.files, posixpath.dirname(member)
        named = (files.get(posixpath.join(folder, f"{module}.so")) for module in modules)
        is_spare = any(file and file.digest == files[member].digest for file in named)
        yield Finding("exports", member, message, wanted[0], "warning" if is_spare else "error")
