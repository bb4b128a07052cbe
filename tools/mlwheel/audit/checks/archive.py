"""`archive`: what opening the wheel has not already shown to agree."""

import itertools
from collections.abc import Iterator

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from mlwheel.audit.subject import Finding, Subject
from mlwheel.errors import InputError
from mlwheel.wheel import Wheel, entry_points
from mlwheel.wheel.requirements import parse_requirement
from mlwheel.wheel.writer import check_names

FIX = "Build or download the wheel again"

_RETAG = "`mlwheel retag` makes them agree"
_SCHEMES = ("data", "headers", "platlib", "purelib", "scripts")


def check(subject: Subject) -> Iterator[Finding]:
    wheel = subject.wheel
    for file, message in [*_names(wheel), *_wheel_info(wheel), *_metadata(wheel), *_scripts(wheel)]:
        yield Finding("archive", file, message)
    for name, headers in {"METADATA": wheel.metadata, "WHEEL": wheel.wheel_info}.items():
        if headers.is_garbled:
            message = (
                "installers misread it, for a byte-order mark, a blank first line or a field's "
                "letter case. `mlwheel retag` mends that"
            )
            yield Finding("archive", f"{wheel.dist_info}/{name}", message)


def _names(wheel: Wheel) -> Iterator[tuple[str, str]]:
    try:
        parse_wheel_filename(wheel.path.name)
    except (InvalidWheelFilename, InvalidVersion) as error:
        yield wheel.path.name, f"{error}. `mlwheel retag` gives it a valid name"
    try:
        check_names(list(wheel.files), f"{wheel.dist_info}/")
    except InputError as error:
        yield wheel.path.name, f"{error}. Rename one of the two"

    tops = {name.partition("/")[0] for name in wheel.files if "/" in name}
    for top in sorted(top for top in tops if wheel.path_under("", f"{top}/") != f"{top}/"):
        name, _, version = top.rpartition(".")[0].rpartition("-")
        if not _is_named_for(wheel, name, version):
            yield top, f"the folder is not named for {wheel.identity.stem}. {_RETAG}"
    for member in wheel.files:
        top, _, rest = wheel.path_under("", member).partition("/")
        if top == ".data" and not rest.startswith(tuple(f"{scheme}/" for scheme in _SCHEMES)):
            yield member, f"installers refuse this path. Move it into one of {', '.join(_SCHEMES)}"


def _is_named_for(wheel: Wheel, name: str, version: str) -> bool:
    try:
        # Old builders wrote _ for the + of a local version.
        found = Version(version if "+" in version else version.replace("_", "+", 1))
    except InvalidVersion:
        return False
    is_same_name = canonicalize_name(name) == canonicalize_name(wheel.identity.name)
    return is_same_name and found == Version(wheel.identity.version)


def _wheel_info(wheel: Wheel) -> Iterator[tuple[str, str]]:
    file, info, identity = f"{wheel.dist_info}/WHEEL", wheel.wheel_info, wheel.identity
    # The spec wants one tag on each line. Several builders leave a.b, and no installer minds.
    sets = ((part.split(".") for part in text.split("-")) for text in info.values("Tag"))
    stated = sorted({"-".join(tag) for parts in sets for tag in itertools.product(*parts)})
    if stated != sorted(set(identity.tags)):
        named = ", ".join(identity.tags)
        yield (
            file,
            f"its tags are {', '.join(stated) or 'missing'}, and the name has {named}. {_RETAG}",
        )
    if (build := "".join(info.values("Build"))) != identity.build:
        yield file, f"its build tag is {build!r}, and the name has {identity.build!r}. {_RETAG}"
    if [value.lower() for value in info.values("Root-Is-Purelib")] not in (["true"], ["false"]):
        yield file, "it needs one Root-Is-Purelib field. Set that to true or false"


def _scripts(wheel: Wheel) -> Iterator[tuple[str, str]]:
    if file := wheel.files.get(f"{wheel.dist_info}/{entry_points.FILE_NAME}"):
        groups = entry_points.parse(file.read_text_file().decode(errors="replace"))
        for group in ("console_scripts", "gui_scripts"):
            for name, value in groups.get(group, {}).items():
                if ":" not in value:
                    cause = f"the script {name} is {value!r}, which installers refuse"
                    yield file.name, f"{cause}. Write it as module:function"


def _metadata(wheel: Wheel) -> Iterator[tuple[str, str]]:
    file, metadata = f"{wheel.dist_info}/METADATA", wheel.metadata
    if len(metadata.values("Metadata-Version")) != 1:
        yield file, f"it needs one Metadata-Version field. {FIX}"
    try:
        metadata.dump().decode()
    except UnicodeDecodeError:
        yield file, "it is not UTF-8, so pip refuses the wheel. Save its text as UTF-8"
    for text in metadata.values("Requires-Dist"):
        try:
            parse_requirement(text)
        except InputError as error:
            yield file, f"{error}. Installers refuse the wheel, so mend it"
    for text in metadata.values("Requires-Python"):
        try:
            SpecifierSet(text)
        except InvalidSpecifier:
            yield file, f"Requires-Python is {text!r}. Write it like '>=3.11'"
    if "".join(metadata.values("Metadata-Version")) >= "2.4":
        for name in metadata.values("License-File"):
            if f"{wheel.dist_info}/licenses/{name}" not in wheel.files:
                yield (
                    file,
                    f"it names the licence file {name}. Put that in {wheel.dist_info}/licenses",
                )
