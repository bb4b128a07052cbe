"""`archive`: whether installers can write each member and script to a path of its own."""

import re
import unicodedata
from collections.abc import Iterator

from mlwheel.audit import Check, Finding, Severity, Subject
from mlwheel.audit.packaging_checks import scripts
from mlwheel.base.files import folders_above
from mlwheel.wheel import Wheel

_SITE, _BIN = "lib/site-packages", "bin"
# Below the environment's root.
_SCHEMES = {
    "data": "",
    "headers": "include/headers/",
    "platlib": f"{_SITE}/",
    "purelib": f"{_SITE}/",
    "scripts": f"{_BIN}/",
}
_SITE_AS_DATA = re.compile(r"^lib/python3\.\d+t?/site-packages(?=/)")
_INTERPRETER = re.compile(
    r"(pythonw?|python3(\.\d+t?)?|pythonw3\.\d+t|pypy[23]?|graalpy)(\.py)?", re.IGNORECASE
)
# Linux's NAME_MAX and PATH_MAX.
_LONGEST_NAME, _LONGEST_PATH = 255, 4095
# uv refuses the first three, and installer takes the others for the end of a row of RECORD.
_INVISIBLE = ("Cc", "Cf", "Co", "Zl", "Zp")


def check(subject: Subject) -> Iterator[Finding]:
    wheel, folder_entries = (
        subject.wheel,
        [n for n in subject.archive.namelist() if n.endswith("/")],
    )
    sources: dict[str, str] = {}
    for source, path in _paths(wheel, folder_entries):
        for fault in _faults(wheel, source, path):
            yield Finding(Check.ARCHIVE, source, fault)
        if path and not path.endswith("/") and path in sources:
            yield _collision(subject, source, sources[path])
        elif path:
            sources[path] = source

    folders = {_BIN, _SITE, "lib", *folders_above(sources)}
    for path in sorted(folders & {*sources, f"{_SITE}/{wheel.dist_info}/INSTALLER"}):
        cause = f"{path.removeprefix(f'{_SITE}/')} would be both a file and a folder"
        yield Finding(Check.ARCHIVE, wheel.path.name, f"{cause}. Rename one of the two")


def _paths(wheel: Wheel, folder_entries: list[str]) -> Iterator[tuple[str, str | None]]:
    """Where each goes, or None if it has no place."""
    for member in [*wheel.files, f"{wheel.dist_info}/RECORD", *folder_entries]:
        top, _, rest = member.partition("/")
        # pip takes every such name for the wheel's .data folder.
        if not top.endswith(".data"):
            yield member, f"{_SITE}/{member}"
        elif member != f"{top}/":
            scheme, slash, below = rest.partition("/")
            if slash and scheme in _SCHEMES:
                yield member, _SITE_AS_DATA.sub(_SITE, _SCHEMES[scheme] + below)
            else:
                yield member, None
    for name in scripts.names(wheel):
        if "/" not in name:
            yield f"the script {name}", f"{_BIN}/{name}"


def _faults(wheel: Wheel, source: str, path: str | None) -> Iterator[str]:
    top, _, rest = source.partition("/")
    if path is None:
        schemes = ", ".join(_SCHEMES)
        yield f"installers refuse this path. Rename {top}, or move this into one of its {schemes}"
        return
    if top.endswith(".dist-info") and top != wheel.dist_info and path.startswith(_SITE):
        yield f"installers take {top} for a second .dist-info folder. Leave it out"
    if len(encoded := path.encode()) > _LONGEST_NAME:
        if max(map(len, encoded.split(b"/"))) > _LONGEST_NAME:
            yield f"a file system takes at most {_LONGEST_NAME} bytes in a name. Shorten it"
        elif len(encoded) > _LONGEST_PATH:
            yield f"Linux takes at most {_LONGEST_PATH:,} bytes in a path. Shorten it"
    if not path.isprintable():
        for letter in (c for c in path if unicodedata.category(c) in _INVISIBLE):
            yield f"installers refuse U+{ord(letter):04X} in a name. Rename it"
    if path.startswith(f"{_BIN}/"):
        name = path.removeprefix(f"{_BIN}/")
        if "/" in name and rest.startswith("scripts/"):
            yield "uv refuses a folder among the scripts. Move each script up, or into data/bin"
        if _INTERPRETER.fullmatch(name.removesuffix(".exe") if rest else name):
            yield "it would replace the interpreter, so uv refuses it. Rename it"


def _collision(subject: Subject, source: str, other: str) -> Finding:
    one, two = (subject.wheel.files.get(name) for name in (source, other))
    cause = f"it installs to the same path as {other}"
    if one and two and one.digest == two.digest:
        message = f"{cause}, which `installer` refuses. Leave one out"
        # With pip and uv such a wheel works.
        severity: Severity = "warning" if subject.options.is_from_ml_wheel else "error"
        return Finding(Check.ARCHIVE, source, message, severity=severity)
    message = f"{cause}, so pip and uv lose one, and `installer` refuses. Rename one of the two"
    return Finding(Check.ARCHIVE, source, message)
