"""The modules that a wheel's Python files import, read without parsing the files."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mlwheel.wheel.files import WheelFile

_STATEMENT = re.compile(
    r"^([ \t]*)(?:from[ \t]+(\w[\w.]*)[ \t]+)?import[ \t]+(\([^)]*\)|[^\n#;]*)", re.MULTILINE
)
_IMPORTED = re.compile(r"(?:^|[,(])(?:\s|#.*)*([\w.]+)")
_BY_NAME = re.compile(r"""import_module\(\s*["'](\w[\w.]*)""")


class Import(NamedTuple):
    file: str
    module: str
    """`a.b` for `from a import b`, where b may also be a plain attribute."""
    is_certain: bool
    """Whether importing the file always runs it."""


def imports_in(files: Iterable[WheelFile]) -> Iterator[Import]:
    for file in files:
        if file.name.endswith(".py"):
            text = file.read().decode("utf-8-sig", errors="replace")
            for indent, package, names in _STATEMENT.findall(text):
                for name in _IMPORTED.findall(names) or [""]:
                    yield Import(file.name, f"{package}.{name}".strip("."), not indent)
            yield from (Import(file.name, name, False) for name in _BY_NAME.findall(text))


def names_in(folder: str, members: Iterable[str]) -> set[str]:
    """What Python can import from a folder of the wheel, which is "" or ends in a slash."""
    inner = (name[len(folder) :] for name in members if name.startswith(folder))
    return {re.split(r"[./]", name)[0] for name in inner if name.endswith((".py", ".so"))}
