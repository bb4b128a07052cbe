"""The CycloneDX document that lists a wheel's bundled libraries (PEP 770)."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from packaging.utils import canonicalize_name

from mlwheel.errors import InputError, blame
from mlwheel.wheel.files import WheelFile
from mlwheel.wheel.identity import Identity

FILE_NAME = "sboms/mlwheel.cdx.json"
_WHEEL = "wheel"


@dataclass(frozen=True)
class Origin:
    """A system's package or a Bazel label, as far as either is known."""

    package: str = ""
    version: str = ""
    purl: str = ""
    label: str = ""
    licenses: tuple[str, ...] = ()


@dataclass(frozen=True)
class Component:
    member: str
    name: str
    """That of the file as it was found."""
    sha256: str
    """Likewise."""
    origin: Origin
    needs: tuple[str, ...]
    """The bundled members that it links to."""


def document(
    identity: Identity,
    files: Mapping[str, WheelFile],
    added: Iterable[Component],
    earlier: WheelFile | None,
) -> bytes:
    """It has no time and no serial number, so that equal wheels have equal documents."""
    entries, needs = _parse(earlier) if earlier else ({}, {})
    for component in added:
        entries[component.member] = _entry(component)
        needs[component.member] = list(component.needs)
    members = sorted(entries.keys() & files.keys())
    purl = f"pkg:pypi/{canonicalize_name(identity.name)}@{quote(identity.version)}"
    wheel = {"name": identity.name, "version": identity.version, "purl": purl}
    content = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "tools": {"components": [{"type": "application", "name": "mlwheel"}]},
            "component": {"type": "library", "bom-ref": _WHEEL, **wheel},
        },
        "components": [entries[m] | {"hashes": _hashes(files[m].sha256())} for m in members],
        "dependencies": [
            {"ref": _WHEEL, "dependsOn": members},
            *(
                {"ref": m, "dependsOn": [n for n in needs.get(m, []) if n in files]}
                for m in members
            ),
        ],
    }
    return f"{json.dumps(content, indent=2)}\n".encode()


def _entry(component: Component) -> dict[str, Any]:
    origin = component.origin
    original = {"type": "library", "name": component.name, "hashes": _hashes(component.sha256)}
    entry = {
        "type": "library",
        "bom-ref": component.member,
        "name": origin.package or component.name,
        "version": origin.version,
        "purl": origin.purl,
        "licenses": _licenses(origin.licenses),
        "properties": origin.label and [{"name": "mlwheel:bazel-label", "value": origin.label}],
        "evidence": {"occurrences": [{"location": component.member}]},
        "pedigree": {"ancestors": [original]},
    }
    return {key: value for key, value in entry.items() if value}


def _licenses(texts: tuple[str, ...]) -> list[dict[str, Any]]:
    """CycloneDX takes one SPDX expression, or any number of names."""
    try:
        joined = " AND ".join(f"({text})" if " " in text and texts[1:] else text for text in texts)
        return [{"expression": canonicalize_license_expression(joined)}] if texts else []
    except InvalidLicenseExpression:
        return [{"license": {"name": text}} for text in texts]


def _hashes(sha256: str) -> list[dict[str, str]]:
    return [{"alg": "SHA-256", "content": sha256}]


def _parse(file: WheelFile) -> tuple[dict[str, dict[str, Any]], dict[str, list[str]]]:
    text = file.read_text_file()
    with blame(file.name):
        try:
            content = json.loads(text)
            entries = {str(entry["bom-ref"]): dict(entry) for entry in content["components"]}
            needs = {str(d["ref"]): [*map(str, d["dependsOn"])] for d in content["dependencies"]}
        except (ValueError, LookupError, TypeError):
            raise InputError("it is not as mlwheel wrote it. Restore it, or remove it") from None
    return entries, needs
