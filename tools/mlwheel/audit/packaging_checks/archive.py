"""`archive`: what opening the wheel has not already shown to agree.

What pip, uv or `installer` refuses is an error. What all three install against the specs is a
warning, unless files then land in the wrong place.
"""

import itertools
import re
from collections.abc import Iterator

from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from mlwheel.audit import Check, Finding, Subject
from mlwheel.systems import system_of
from mlwheel.wheel import Wheel

FIX = "Build or download the wheel again"

_RETAG = "`mlwheel retag` makes them agree"
_WHEEL_VERSION = re.compile(r"1(\.\d+)+")


def check(subject: Subject) -> Iterator[Finding]:
    wheel = subject.wheel
    for file, message in [*_names(wheel), *_unreadable(wheel)]:
        yield Finding(Check.ARCHIVE, file, message)
    yield from _tags(wheel)
    for name in wheel.absent:
        # Installers pass over such a row, so only the loss of code is sure to hurt.
        is_code = re.search(r"\.(pyd?|dll|dylib|so(\.\d+)*)$", name)
        message = f"it lists {name}, which is not in the archive. {FIX}"
        yield Finding(
            Check.ARCHIVE,
            f"{wheel.dist_info}/RECORD",
            message,
            name,
            "error" if is_code else "warning",
        )
    for file, message in [*_wheel_info(wheel), *_warnings(subject)]:
        yield Finding(Check.ARCHIVE, file, message, severity="warning")


def missing_licence_files(wheel: Wheel) -> list[str]:
    """Before metadata 2.4, License-File is setuptools' own field, and promises no path."""
    if "".join(wheel.metadata.values("Metadata-Version")) < "2.4":
        return []
    names = wheel.metadata.values("License-File")
    return [name for name in names if f"{wheel.dist_info}/licenses/{name}" not in wheel.files]


def _names(wheel: Wheel) -> Iterator[tuple[str, str]]:
    try:
        # `packaging` knows no wheel variants.
        label = wheel.identity.variant and f"-{wheel.identity.variant}"
        parse_wheel_filename(wheel.path.stem.removesuffix(label) + wheel.path.suffix)
    except (InvalidWheelFilename, InvalidVersion) as error:
        yield wheel.path.name, f"{error}. `mlwheel retag` gives it a valid name"
    for top in wheel.own_folders:
        if not _is_named_for(wheel, top):
            yield top, f"the folder is not named for {wheel.identity.stem}. {_RETAG}"


def _is_named_for(wheel: Wheel, folder: str) -> bool:
    name, _, version = folder.rpartition(".")[0].rpartition("-")
    try:
        # Old builders wrote _ for the + of a local version.
        found = Version(version if "+" in version else version.replace("_", "+", 1))
    except InvalidVersion:
        return False
    is_same_name = canonicalize_name(name) == canonicalize_name(wheel.identity.name)
    return is_same_name and found == Version(wheel.identity.version)


def _unreadable(wheel: Wheel) -> Iterator[tuple[str, str]]:
    for name, headers in {"METADATA": wheel.metadata, "WHEEL": wheel.wheel_info}.items():
        file = f"{wheel.dist_info}/{name}"
        if headers.is_garbled:
            cause = "a byte-order mark, a blank first line or a field's letter case"
            yield file, f"installers misread it, for {cause}. `mlwheel retag` fixes that"
        try:
            headers.dump().decode()
        except UnicodeDecodeError:
            yield file, "it is not UTF-8, so pip refuses the wheel. Save its text as UTF-8"
    if not _WHEEL_VERSION.fullmatch(version := wheel.wheel_info.required("Wheel-Version")):
        yield f"{wheel.dist_info}/WHEEL", f"pip refuses the Wheel-Version {version!r}. Write 1.0"


def _tags(wheel: Wheel) -> Iterator[Finding]:
    # The spec wants one tag on each line. Several builders leave a.b, and no installer minds.
    lines = wheel.wheel_info.values("Tag")
    sets = ((part.split(".") for part in text.split("-")) for text in lines)
    stated = sorted({"-".join(tag) for parts in sets for tag in itertools.product(*parts)})
    named = wheel.identity.tags
    if stated != sorted(set(named)):
        # `pip check` fails unless WHEEL has a tag that the machine supports.
        is_supported = any(tag in stated for name in named for tag in _implied_tags(name))
        cause = f"its tags are {', '.join(stated) or 'missing'}, and the name has"
        message, file = f"{cause} {', '.join(named)}. {_RETAG}", f"{wheel.dist_info}/WHEEL"
        yield Finding(Check.ARCHIVE, file, message, severity="warning" if is_supported else "error")


def _implied_tags(tag: str) -> Iterator[str]:
    """Tags that every machine which supports this one supports too."""
    python, abi, platform = tag.split("-")
    platforms = [platform, "any", *system_of(platform).implied_tags(platform)]
    pairs = [f"{python}-{abi}", f"{python}-none", f"{python}-abi3", "py3-none"]
    return (f"{pair}-{each}" for pair in pairs for each in platforms)


def _wheel_info(wheel: Wheel) -> Iterator[tuple[str, str]]:
    file, info, identity = f"{wheel.dist_info}/WHEEL", wheel.wheel_info, wheel.identity
    if (build := "".join(info.values("Build"))) != identity.build:
        yield file, f"its build tag is {build!r}, and the name has {identity.build!r}. {_RETAG}"
    if [value.lower() for value in info.values("Root-Is-Purelib")] not in (["true"], ["false"]):
        yield file, "it needs one Root-Is-Purelib field. Set that to true or false"


def _warnings(subject: Subject) -> Iterator[tuple[str, str]]:
    wheel = subject.wheel
    data = wheel.dist_info.removesuffix(".dist-info") + ".data"
    for top in wheel.own_folders:
        if top not in (wheel.dist_info, data) and _is_named_for(wheel, top):
            yield top, f"uv looks for {data}, and leaves this in site-packages. {_RETAG}"
    file = f"{wheel.dist_info}/METADATA"
    # Otherwise the `pypi` check has these as errors.
    if not subject.options.pypi:
        if len(wheel.metadata.values("Metadata-Version")) != 1:
            yield file, f"it needs one Metadata-Version field. {FIX}"
        for name in missing_licence_files(wheel):
            fix = f"Put that in {wheel.dist_info}/licenses"
            yield file, f"it names the licence file {name}. {fix}"
