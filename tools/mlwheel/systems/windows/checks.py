"""The checks that only Windows has."""

import re
from collections.abc import Iterator

from mlwheel.audit import Check, Finding, Subject
from mlwheel.formats.pe import PYTHON_DLL
from mlwheel.systems import search_path

# A device's name with any suffix, a character that no name may have, or an end that is cut off.
_RESERVED = re.compile(
    r'(?:^|/)((?:con|prn|aux|nul|com[1-9]|lpt[1-9])) *(?:[./]|$)|([<>:"|?*])|([. ])(?:/|$)',
    re.IGNORECASE,
)


def check(subject: Subject) -> Iterator[Finding]:
    for member in subject.wheel.files:
        if found := _RESERVED.search(search_path.installed_path(member) or member):
            text = found[1] or found[2] or found[3]
            message = f"Windows reserves {text!r} at that place in a name. Rename it"
            yield Finding(Check.ARCHIVE, member, message, text)
    for member in subject.files:
        if subject.options.is_from_ml_wheel and "/" not in member and member.endswith(".dll"):
            message = (
                "it is installed straight into site-packages, where another wheel's DLL of that "
                "name would replace it. Ship it, and what links to it, in a package"
            )
            yield Finding(Check.ARCHIVE, member, message, severity="warning")
        for dll in filter(None, map(PYTHON_DLL.fullmatch, subject.files[member].linkage.needed)):
            yield from _python(subject, member, dll)


def _python(subject: Subject, member: str, dll: re.Match[str]) -> Iterator[Finding]:
    # A name that is tied to a Python is checked by itself, and a wheel may have several.
    if subject.context.copies(dll[0]) or (f".cp{dll[1]}-" in member and not dll[2]):
        return
    for python, abi in subject.pythons:
        exact = (python if abi == "none" else abi).removeprefix("cp")
        stable = "3t" if abi.endswith("t") else "3"
        if dll[2] or dll[1].lower() not in (exact, stable):
            message = (
                f"it needs {dll[0]}, and the wheel is tagged {python}-{abi}. Link it to "
                f"python{exact if exact[0] == '3' else stable}.lib, or correct the tags"
            )
            yield Finding(Check.PYTHON_ABI, member, message, dll[0], subject.severity_in(member))
