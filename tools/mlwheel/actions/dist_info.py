"""The .dist-info folder of a built wheel."""

from collections.abc import Mapping
from dataclasses import dataclass

from mlwheel.actions.metadata import build_metadata
from mlwheel.actions.project import EntryPoints, read_project
from mlwheel.actions.request import MetadataRequest
from mlwheel.wheel import Headers, Identity, Wheel, entry_points, variant
from mlwheel.wheel.requirements import parse_requirement


@dataclass(frozen=True)
class VariantRequest:
    """From `variant_request` in rules/private/wheel/variant.bzl."""

    properties: Mapping[str, Mapping[str, list[str]]]
    providers: Mapping[str, list[str]]

    def described(self, label: str) -> variant.Variants:
        providers = {
            namespace: {"requires": [str(parse_requirement(requirement))]}
            | ({"plugin-api": plugin[0]} if plugin else {})
            for namespace, (requirement, *plugin) in self.providers.items()
        }
        return variant.Variants(list(providers), providers, {label: self.properties})


def contents(
    identity: Identity, base: Wheel, fields: MetadataRequest, own_variant: VariantRequest | None
) -> tuple[Headers, dict[str, bytes]]:
    """METADATA, and the files other than WHEEL and RECORD. `base` is py_wheel's output."""
    project = read_project(fields)
    metadata = build_metadata(identity, project.metadata, base.metadata, fields)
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
