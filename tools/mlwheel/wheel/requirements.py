"""Reads and edits Requires-Dist. What is not edited keeps its spelling, valid or not."""

import re
from collections.abc import Iterable
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from mlwheel.errors import InputError
from mlwheel.globs import matches
from mlwheel.wheel.headers import Headers

_FIELD = "Requires-Dist"
_NAME = re.compile(r"([A-Za-z0-9._-]*)(.*)", re.DOTALL)


def parse_requirement(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{text!r} is not a requirement: {cause}") from None


def required_names(metadata: Headers) -> set[str]:
    """In normal form, and whatever their markers and extras."""
    return {_split(text)[0] for text in metadata.values(_FIELD)}


def valid_requirements(metadata: Headers) -> list[Requirement]:
    found = []
    for text in metadata.values(_FIELD):
        with suppress(InvalidRequirement):
            found.append(Requirement(text))
    return found


def with_project_renamed(metadata: Headers, old: str, new: str) -> Headers:
    """An extra that names others, as `all` does, requires the project itself."""

    def renamed(text: str) -> str:
        name, rest = _split(text)
        return new + rest if name == canonicalize_name(old) and new != old else text

    return metadata.with_values(_FIELD, map(renamed, metadata.values(_FIELD)))


def with_own_version(metadata: Headers, project: str, version: str) -> Headers:
    """A requirement on the project itself must admit its new version."""

    def admitting(text: str) -> str:
        with suppress(InputError):
            if _split(text)[0] == canonicalize_name(project):
                is_admitted = parse_requirement(text).specifier.contains(version, prereleases=True)
                return text if is_admitted else _pinned(text, version)
        return text

    return metadata.with_values(_FIELD, map(admitting, metadata.values(_FIELD)))


def with_siblings_pinned(metadata: Headers, siblings: Iterable[str], version: str) -> Headers:
    """`siblings` are globs for the names of distributions that are released together."""
    globs = [canonicalize_name(glob) for glob in siblings]

    def pinned(text: str) -> str:
        return _pinned(text, version) if matches(_split(text)[0], globs) else text

    return metadata.with_values(_FIELD, map(pinned, metadata.values(_FIELD)))


def _pinned(text: str, version: str) -> str:
    requirement = parse_requirement(text)
    requirement.url, requirement.specifier = None, SpecifierSet(f"=={version}")
    return str(requirement)


def _split(text: str) -> tuple[str, str]:
    parts = _NAME.match(text)
    assert parts
    return canonicalize_name(parts[1]), parts[2]
