"""`archive`: Requires-Dist and Requires-Python that an installer cannot read, or can never meet."""

import re
from collections.abc import Iterator

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from mlwheel.audit import Check, Finding, Severity, Subject
from mlwheel.base.errors import InputError, refusing
from mlwheel.wheel import Wheel
from mlwheel.wheel.identity import check_name, parse_version
from mlwheel.wheel.requirements import parse_requirement

_ONE_PYTHON = re.compile(r"cp3(\d+)[a-z]*")
_PATCH_RELEASES = range(50)
_ABSOLUTE = re.compile(r"[\w+.-]+:|/|\$\{")


def check(subject: Subject) -> Iterator[Finding]:
    wheel = subject.wheel
    file = f"{wheel.dist_info}/METADATA"
    for text in wheel.metadata.values("Requires-Dist"):
        try:
            _check_requirement(wheel, parse_requirement(text))
        except InputError as error:
            message = f"{error}. Installers refuse the wheel, so fix that Requires-Dist"
            yield Finding(Check.ARCHIVE, file, message)
    if not wheel.identity.variant and wheel.own_metadata != wheel.metadata:
        message = (
            "a requirement has a marker for wheel variants, so pip refuses the wheel, though uv "
            "takes it. Keep such markers for the variants"
        )
        yield Finding(Check.ARCHIVE, file, message, severity="warning")
    for text in wheel.metadata.values("Requires-Python")[:1]:
        cause = f"Requires-Python is {text!r}"
        if (allowed := _specifiers(text)) is None:
            # pip ignores the field then. uv forgives a stray * and a missing comma.
            forgiven = re.sub(r"(?<=\d)(?=[<>=~!])", ",", re.sub(r"\.?\*", "", text))
            severity: Severity = "error" if _specifiers(forgiven) is None else "warning"
            yield Finding(
                Check.ARCHIVE, file, f"{cause}. Write it like '>=3.11'", severity=severity
            )
        elif _excludes(allowed, wheel.identity.abi):
            cause += f", so no Python of the tag {wheel.identity.abi} installs it"
            yield Finding(Check.ARCHIVE, file, f"{cause}. Change it, or build for another Python")


def _check_requirement(wheel: Wheel, requirement: Requirement) -> None:
    """What `packaging` parses, and pip or uv then stops at."""
    for name in (requirement.name, *sorted(requirement.extras)):
        check_name(name)
    _check_versions(requirement.specifier)
    if requirement.url and not _ABSOLUTE.match(requirement.url):
        raise InputError(f"{requirement.name} is required from a relative path")
    if requirement.marker:
        reason = f"the marker {str(requirement.marker)!r} has no value"
        with refusing(reason, UndefinedComparison, UndefinedEnvironmentName, KeyError):
            requirement.marker.evaluate()
        return
    is_itself = canonicalize_name(requirement.name) == canonicalize_name(wheel.identity.name)
    if is_itself and not requirement.specifier.contains(wheel.identity.version, prereleases=True):
        raise InputError(f"it requires another version of itself, {requirement}")


def _check_versions(specifiers: SpecifierSet) -> None:
    for specifier in specifiers:
        if specifier.operator == "===":
            parse_version(specifier.version)


def _specifiers(text: str) -> SpecifierSet | None:
    try:
        _check_versions(specifiers := SpecifierSet(text))
    except (InvalidSpecifier, InputError):
        return None
    return specifiers


def _excludes(allowed: SpecifierSet, abi: str) -> bool:
    python = _ONE_PYTHON.fullmatch(abi)
    return python is not None and not any(
        Version(f"3.{python[1]}.{patch}") in allowed for patch in _PATCH_RELEASES
    )
