"""What the name of an extension module says, on any system."""

import posixpath
import re
from typing import NamedTuple

from mlwheel.audit.subject import Subject

_NAME = re.compile(
    r"((?:.*/)?[^./]+)(?:\.(abi3t?)|\.(?:cp|cpython-)(\d+[a-z]*)(?:-([\w-]+))?)?\.(pyd|so)"
)


class ExtensionName(NamedTuple):
    module: str
    """Its path without the suffix."""
    stable_abi: str
    python: str
    """Such as 313t, if the name is tied to one."""
    platform: str
    ending: str

    @classmethod
    def of(cls, member: str) -> "ExtensionName | None":
        parts = _NAME.fullmatch(member) if member.endswith((".pyd", ".so")) else None
        return cls(*parts.groups("")) if parts else None

    @property
    def is_marked(self) -> bool:
        """A plain .so is as often a library."""
        return bool(self.stable_abi or self.python) or self.ending != "so"

    @property
    def entry_points(self) -> list[str]:
        """Those that Python tries."""
        module = posixpath.basename(self.module.removesuffix("/__init__"))
        ending = f"_{module}" if module.isascii() else "U_" + module.encode("punycode").decode()
        return [prefix + ending.replace("-", "_") for prefix in ("PyInit", "PyModExport")]


def is_for_import(subject: Subject, member: str) -> bool:
    """Build tools give an extension's name to libraries that ctypes, cffi or torch then open."""
    file, name = subject.files[member], ExtensionName.of(member)
    if file.entry_points or not (name and name.is_marked):
        return bool(file.entry_points)
    if any(symbol.startswith("PyModule") for symbol in file.python_imports):
        return True
    has_operators = any(map(subject.providers.is_of_torch, file.linkage.needed))
    return not (has_operators or subject.code.may_open(member) or subject.code.has_path_to(member))


def modules(subject: Subject) -> dict[str, ExtensionName]:
    """The files with an entry point that no other links to."""
    needed = {subject.system.key(n) for file in subject.files.values() for n in file.linkage.needed}
    return {
        member: name
        for member, file in subject.files.items()
        if file.entry_points and not file.is_program and subject.system.key(member) not in needed
        if (name := ExtensionName.of(member))
    }
