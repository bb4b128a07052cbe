"""`archive`: entry_points.txt, as installers and PyPI read it."""

import configparser
import keyword
import re
from collections.abc import Iterator
from contextlib import suppress

from mlwheel.audit import Check, Finding, Subject
from mlwheel.base.errors import InputError, refusing
from mlwheel.wheel import Wheel, entry_points

_GROUPS = ("console_scripts", "gui_scripts")
# What pip, uv and installer all accept. The spec allows spaces around the colon, and pip does not.
_TARGET = re.compile(r"(\w+(?:\.\w+)*):(\w[\w.]*)\s*(?:\[\s*[\w-]+(?:,\s*\w+)*\s*\])?")


def check(subject: Subject) -> Iterator[Finding]:
    file = _file(wheel := subject.wheel)
    try:
        text = _text(wheel)
        scripts = _parse(text)
        _check_as_pip(text)
    except InputError as error:
        yield Finding(Check.ARCHIVE, file, str(error))
        return
    for name, value in scripts:
        if "/" in name or "[" in name or "]" in name or name in (".", ".."):
            cause = f"installers cannot write a script named {name!r}"
            yield Finding(Check.ARCHIVE, file, f"{cause}. Use letters, digits and . _ -")
        if not (target := _TARGET.fullmatch(value)):
            cause = f"the script {name} is {value!r}, which installers refuse"
            yield Finding(Check.ARCHIVE, file, f"{cause}. Write it as module:function")
        elif not all(map(_is_name, ".".join(target.groups()).split("."))):
            cause = f"the script {name} is {value!r}, which Python cannot import"
            yield Finding(
                Check.ARCHIVE, file, f"{cause}. Name a module and a function", "", "warning"
            )


def names(wheel: Wheel) -> list[str]:
    """The commands that an installer writes; none if it cannot read the file."""
    with suppress(InputError):
        return [name for name, _ in _parse(_text(wheel))]
    return []


def _file(wheel: Wheel) -> str:
    return f"{wheel.dist_info}/{entry_points.FILE_NAME}"


def _text(wheel: Wheel) -> str:
    file = wheel.files.get(_file(wheel))
    with refusing("it is not UTF-8, so installers refuse it. Save it as UTF-8", UnicodeError):
        return file.read_text_file().decode() if file else ""


def _parse(text: str) -> list[tuple[str, str]]:
    parser = configparser.RawConfigParser(delimiters="=")
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        parser.read_string(text, entry_points.FILE_NAME)
    except configparser.Error as error:
        raise InputError(
            f"installers and PyPI refuse it ({' '.join(str(error).split())}). Write each [group] "
            "once, and under it each `name = module:object` once"
        ) from None
    return [item for group in _GROUPS if parser.has_section(group) for item in parser.items(group)]


def _check_as_pip(text: str) -> None:
    """pip reads the file with importlib.metadata, which knows less of the INI format."""
    is_in_group = False
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("[") and line.endswith("]"):
            is_in_group = True
        elif is_in_group and "=" not in line and not line.startswith("#"):
            raise InputError(f"pip fails on its line {line!r}. Write `name = module:object`")


def _is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)
