"""`archive`: names that the usual file systems of Windows and macOS merge or refuse."""

import re
import unicodedata
from collections.abc import Iterator

from mlwheel.audit.subject import Finding
from mlwheel.native import search_path
from mlwheel.native.systems import WINDOWS, System
from mlwheel.wheel import Wheel

# A device's name with any suffix, a character that no name may have, or an end that is cut off.
_RESERVED = re.compile(
    r'(?:^|/)((?:con|prn|aux|nul|com[1-9]|lpt[1-9])) *(?:[./]|$)|([<>:"|?*])|([. ])(?:/|$)',
    re.IGNORECASE,
)


def check(wheel: Wheel, system: System) -> Iterator[Finding]:
    paths = {member: search_path.installed_path(member) or member for member in wheel.files}
    first: dict[str, str] = {}
    folders = set()
    for member, path in paths.items():
        if system is WINDOWS and (found := _RESERVED.search(path)):
            text = found[1] or found[2] or found[3]
            message = f"Windows reserves {text!r} at that place in a name. Rename it"
            yield Finding("archive", member, message, text)
        other = first.setdefault(folder := _folded(path, system), member)
        if paths[other] != path:
            is_same = wheel.files[other].digest == wheel.files[member].digest
            message = f"on {system.name} it is the same file as {other}. Rename one of the two"
            yield Finding("archive", member, message, other, "warning" if is_same else "error")
        while (folder := folder.rpartition("/")[0]) and folder not in folders:
            folders.add(folder)
    for path in sorted(folders & first.keys()):
        message = f"on {system.name} a folder of the wheel has that name too. Rename one of the two"
        yield Finding("archive", first[path], message)


def _folded(path: str, system: System) -> str:
    """APFS also takes the two spellings of an accented letter for one."""
    return path.lower() if system is WINDOWS else unicodedata.normalize("NFD", path.casefold())
