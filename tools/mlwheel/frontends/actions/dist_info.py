"""The .dist-info folder of a built wheel. As an action, it is written before anything compiles."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mlwheel.frontends.actions.linked import Linked
from mlwheel.frontends.actions.metadata import build_metadata
from mlwheel.frontends.actions.project import EntryPoints, read_project
from mlwheel.frontends.actions.request import MetadataRequest
from mlwheel.wheel import Headers, Identity, Wheel, entry_points, open_wheel, variant
from mlwheel.wheel.requirements import for_variant, parse_requirement
from mlwheel.write.metadata import final_metadata


@dataclass(frozen=True)
class VariantRequest:
    """From `variant_request` in rules/private/wheel/variant.bzl."""

    properties: Mapping[str, Mapping[str, list[str]]]
    providers: list[tuple[str, list[str]]]

    def described(self, label: str) -> variant.Variants:
        providers = {
            namespace: {"requires": [str(parse_requirement(requirement))]}
            | ({"plugin-api": plugin[0]} if plugin else {})
            for namespace, (requirement, *plugin) in self.providers
        }
        return variant.Variants(list(providers), providers, {label: self.properties})


@dataclass(frozen=True)
class DistInfoRequest:
    base: Path
    identity: Identity
    metadata: MetadataRequest
    output: Path
    provided: tuple[str, ...]
    siblings: tuple[str, ...]
    variant: VariantRequest | None
    linked: Linked = field(default_factory=Linked)


def run(request: DistInfoRequest) -> None:
    identity, linked = request.identity, request.linked
    with open_wheel(request.base) as base:
        metadata, files = contents(identity, base, request.metadata, request.variant)
    # Only the linker knows which of these go unused.
    metadata = linked.required_by(metadata, dict.fromkeys(linked.versions, ()), request.provided)
    files = {name.partition("/")[2]: content for name, content in files.items()}
    files["METADATA"] = final_metadata(metadata, identity, request.siblings).dump()
    files["WHEEL"] = identity.stated_in(wheel_info(identity)).dump()
    for name, content in files.items():
        (request.output / name).parent.mkdir(parents=True, exist_ok=True)
        (request.output / name).write_bytes(content)


def contents(
    identity: Identity, base: Wheel, fields: MetadataRequest, own_variant: VariantRequest | None
) -> tuple[Headers, dict[str, bytes]]:
    """METADATA, and the files other than WHEEL and RECORD. `base` is py_wheel's output."""
    project = read_project(fields)
    metadata = build_metadata(identity, project.metadata, base.metadata, fields)
    # pip refuses markers for wheel variants, and uv 0.13 reads each as for a plain wheel.
    metadata = for_variant(
        metadata, identity.variant, own_variant.properties if own_variant else {}
    )
    files = {
        source.partition("/")[2]: file.read()
        for source, file in base.files.items()
        if source.startswith(f"{base.dist_info}/")
    }
    del files["METADATA"], files["WHEEL"]
    files |= {f"licenses/{name}": path.read_bytes() for name, path in fields.license_files.items()}
    from_py_wheel = files.get(entry_points.FILE_NAME, b"").decode()
    if merged := _entry_points(project.entry_points, from_py_wheel):
        files[entry_points.FILE_NAME] = merged.encode()
    if own_variant:
        files[variant.FILE_NAME] = own_variant.described(identity.variant).dump()
    return metadata, {f"{identity.dist_info}/{name}": content for name, content in files.items()}


def wheel_info(identity: Identity) -> Headers:
    is_pure = "true" if identity.platform == "any" else "false"
    return Headers(
        (("Wheel-Version", "1.0"), ("Generator", "rules_ml_wheel"), ("Root-Is-Purelib", is_pure))
    )


def _entry_points(inherited: EntryPoints, text: str) -> str:
    """The project's and py_wheel's together, in one form for all releases of py_wheel."""
    groups = {group: dict(entries) for group, entries in inherited.items()}
    for group, entries in entry_points.parse(text).items():
        groups.setdefault(group, {}).update(entries)
    return entry_points.dump(groups)
