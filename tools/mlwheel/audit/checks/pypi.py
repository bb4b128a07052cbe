"""`pypi` and `size`: what PyPI refuses at upload, and a budget for the file's size."""

import heapq
from collections.abc import Iterator
from contextlib import suppress

from packaging.metadata import Metadata
from packaging.version import Version

from mlwheel import archive
from mlwheel.audit.subject import Finding, Subject
from mlwheel.errors import InputError
from mlwheel.text import size
from mlwheel.wheel import Wheel
from mlwheel.wheel.requirements import parse_requirement

_MIB = 1 << 20
_PYPI_LIMIT_MIB = 100
_HIGHEST_RATIO, _RATIO_APPLIES_FROM = 50, 64 * _MIB
_LARGEST_SHOWN = 5


def check(subject: Subject) -> Iterator[Finding]:
    wheel, options = subject.wheel, subject.options
    name, stored = wheel.path.name, wheel.path.stat().st_size
    for about, message in _refusals(wheel, stored) if options.pypi else []:
        yield Finding("pypi", name, message, about)

    budget = options.size_budget_mib or (_PYPI_LIMIT_MIB if options.pypi else 0)
    if budget and stored > budget * _MIB:
        members = (file.member for file in wheel.files.values())
        largest = heapq.nlargest(_LARGEST_SHOWN, members, key=lambda member: member.stored.size)
        limit = "its budget" if options.size_budget_mib else "PyPI's limit"
        listing = ", ".join(f"{member.name} ({size(member.stored.size)})" for member in largest)
        message = (
            f"it has {stored / _MIB:.1f} MiB, and {limit} is {budget} MiB. Shrink it, or raise the "
            f"budget. Its largest members, compressed, are {listing}"
        )
        yield Finding("size", name, message)


def _refusals(wheel: Wheel, stored: int) -> Iterator[tuple[str, str]]:
    if local := Version(wheel.identity.version).local:
        yield "local-version", f"PyPI refuses a local version such as +{local}. Drop that suffix"
    for tag in wheel.identity.platform.split("."):
        if tag.startswith("linux_") and tag not in ("linux_armv6l", "linux_armv7l"):
            yield tag, f"PyPI refuses the tag {tag}. Use a manylinux tag"
    with wheel.path.open("rb") as file:
        for fault in archive.irregularities(file):
            yield "zip", f"PyPI refuses a zip with {fault}. `mlwheel retag` writes a plain one"
    unpacked = sum(file.member.size for file in wheel.files.values())
    if unpacked > max(_RATIO_APPLIES_FROM, _HIGHEST_RATIO * stored):
        cause = (
            f"it unpacks to {unpacked // stored} times its size, which PyPI takes for a zip bomb"
        )
        yield "ratio", f"{cause}. Leave out the padding, or store it uncompressed"
    for text in wheel.metadata.values("Requires-Dist"):
        with suppress(InputError):
            if (requirement := parse_requirement(text)).url:
                name = requirement.name
                yield name, f"PyPI refuses a requirement by URL, as on {name}. Name a version"
    try:
        Metadata.from_email(wheel.metadata.dump(), validate=True)
    except ExceptionGroup as group:
        for error in group.exceptions:
            yield "metadata", f"PyPI refuses its METADATA: {error}. Mend that field"
