"""The CycloneDX document that lists a wheel's bundled libraries (PEP 770)."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from packaging.utils import canonicalize_name

from mlwheel.base.errors import blame, refusing
from mlwheel.wheel.files import WheelFile
from mlwheel.wheel.identity import Identity

FILE_NAME = "sboms/mlwheel.cdx.json"
_EMPTY = {
    "bomFormat": "CycloneDX",
    "specVersion": "1.6",
    "version": 1,
    "metadata": {
        "tools": {"components": [{"type": "application", "name": "mlwheel"}]},
        "component": {"type": "library", "bom-ref": "wheel"},
    },
    "components": [],
}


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
    """It has no time and no serial number, so that equal wheels have equal documents.

    In an `earlier` one, only the wheel's identity and our own components change.
    """
    text = earlier.read_text_file() if earlier else json.dumps(_EMPTY).encode()
    with blame(earlier and earlier.name):
        reason = "it is not as mlwheel wrote it. Restore it, or remove it"
        with refusing(reason, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            content = json.loads(text)
            _update(content, identity, files, added)
    is_same = earlier and content == json.loads(text)
    return text if is_same else f"{json.dumps(content, indent=2)}\n".encode()


def _update(
    content: dict[str, Any],
    identity: Identity,
    files: Mapping[str, WheelFile],
    added: Iterable[Component],
) -> None:
    wheel = content["metadata"]["component"]
    purl = f"pkg:pypi/{canonicalize_name(identity.name)}@{quote(identity.version)}"
    wheel |= {"name": identity.name, "version": identity.version, "purl": purl}
    new = {one.member: one for one in sorted(added, key=lambda one: one.member)}
    old = content["components"]
    gone = {entry["bom-ref"] for entry in old if _is_ours(entry)} - files.keys()
    entries = [entry for entry in old if entry.get("bom-ref") not in {*gone, *new}]
    entries += map(_entry, new.values())
    ours = sorted(filter(_is_ours, entries), key=lambda entry: entry["bom-ref"])
    content["components"] = [ours.pop(0) if _is_ours(entry) else entry for entry in entries]
    for entry in (entry for entry in content["components"] if entry.get("bom-ref") in files):
        hashes = _hashes(files[entry["bom-ref"]].sha256())
        if _is_ours(entry) and hashes[0] not in entry.get("hashes", []):
            entry["hashes"] = hashes

    rows = {row["ref"]: row for row in content.get("dependencies", []) if row["ref"] not in gone}
    needs = {wheel["bom-ref"]: tuple(new)} | {member: one.needs for member, one in new.items()}
    for ref, others in needs.items():
        rows.setdefault(ref, {"ref": ref}).setdefault("dependsOn", []).extend(others)
    for row in (row for row in rows.values() if "dependsOn" in row):
        row["dependsOn"] = [ref for ref in dict.fromkeys(row["dependsOn"]) if ref not in gone]
    content["dependencies"] = list(rows.values())


def _is_ours(entry: Mapping[str, Any]) -> bool:
    places = entry.get("evidence", {}).get("occurrences", [])
    return "pedigree" in entry and {"location": entry.get("bom-ref")} in places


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
