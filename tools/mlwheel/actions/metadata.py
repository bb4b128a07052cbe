"""METADATA for a built wheel: py_wheel's, in one form for all its releases, plus what it lacks."""

import re
from collections.abc import Iterator
from pathlib import Path

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from mlwheel.actions.request import Request
from mlwheel.errors import InputError, blame
from mlwheel.wheel import Headers, Identity

_FROM_PY_WHEEL = ("Home-page", "Author", "Author-email", "Classifier", "Requires-Python")
_COMMENT_OR_HASH = re.compile(r"(^|\s)(#.*|--hash[=\s]\S+)")


def build_metadata(identity: Identity, base: Headers, fields: Request) -> Headers:
    _check_python_requires(base)
    extras = fields["extras"]
    requirements = list(_requirements(fields["requires"]))
    for extra, sources in sorted(extras.items()):
        requirements += (_for_extra(requirement, extra) for requirement in _requirements(sources))

    values = {
        "Metadata-Version": ["2.1"],
        "Name": [identity.name],
        "Version": [identity.version],
        "Summary": [fields["summary"]],
        **{name: base.values(name) for name in _FROM_PY_WHEEL},
        "License": [fields["license"]],
        "Project-URL": [f"{label}, {url}" for label, url in sorted(fields["project_urls"].items())],
        "Description-Content-Type": [fields["description_content_type"]],
        "Provides-Extra": [canonicalize_name(extra) for extra in sorted(extras)],
        "Requires-Dist": list(dict.fromkeys(map(str, requirements))),
    }
    description = fields["description_file"]
    metadata = Headers(body=_text(description) if description else None)
    for name, texts in values.items():
        metadata = metadata.with_values(name, filter(None, texts))
    return metadata


def _check_python_requires(base: Headers) -> None:
    for text in base.values("Requires-Python"):
        try:
            SpecifierSet(text)
        except InvalidSpecifier:
            raise InputError(f"python_requires: {text!r} is not like '>=3.11'") from None


def _requirements(sources: Request) -> Iterator[Requirement]:
    yield from map(_parse, sources["texts"])
    for path in sources["files"]:
        lines = _text(path).replace("\\\n", " ").splitlines()
        with blame(path):
            for line in (_COMMENT_OR_HASH.sub("", line).strip() for line in lines):
                # Options such as --index-url tell pip where to look, and are not requirements.
                if line and not line.startswith("--"):
                    yield _parse(line)


def _parse(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement as error:
        raise InputError(f"{text!r} is not a requirement: {str(error).splitlines()[0]}") from None


def _for_extra(requirement: Requirement, extra: str) -> Requirement:
    condition = f'extra == "{canonicalize_name(extra)}"'
    own = requirement.marker
    requirement.marker = Marker(f"({own}) and {condition}" if own else condition)
    return requirement


def _text(path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{path}: it is not UTF-8 ({error})") from None
