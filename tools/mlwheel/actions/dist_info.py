"""The .dist-info folder of a built wheel."""

from collections.abc import Iterator
from pathlib import Path

from mlwheel.actions.metadata import build_metadata
from mlwheel.actions.project import EntryPoints, read_project
from mlwheel.actions.request import Request
from mlwheel.wheel import Headers, Identity, Packer, Wheel, WheelFile, entry_points
from mlwheel.wheel.requirements import with_siblings_pinned


def dist_info(
    identity: Identity, base: Wheel, request: Request, packer: Packer
) -> Iterator[WheelFile]:
    """All of it but RECORD. `base` is py_wheel's output."""
    fields = request["metadata"]
    project = read_project(fields)
    metadata = build_metadata(identity, project.metadata, base.metadata, fields)
    wheel_info = Headers(
        (
            ("Wheel-Version", "1.0"),
            ("Generator", "rules_ml_wheel"),
            ("Root-Is-Purelib", "true" if identity.platform == "any" else "false"),
        )
    )
    contents = {
        source.partition("/")[2]: file.read()
        for source, file in base.files.items()
        if source.startswith(f"{base.dist_info}/")
    }
    contents |= {
        "METADATA": with_siblings_pinned(metadata, request["siblings"], identity.version).dump(),
        "WHEEL": identity.stated_in(wheel_info).dump(),
        **{f"licenses/{name}": Path(p).read_bytes() for name, p in fields["license_files"].items()},
    }
    from_py_wheel = contents.get(entry_points.FILE_NAME, b"").decode()
    if merged := _entry_points(project.entry_points, from_py_wheel):
        contents[entry_points.FILE_NAME] = merged.encode()
    for name, content in contents.items():
        yield packer.pack(f"{identity.dist_info}/{name}", [content])


def _entry_points(inherited: EntryPoints, text: str) -> str:
    """The project's and py_wheel's together, in one form for all releases of py_wheel."""
    groups = {group: dict(entries) for group, entries in inherited.items()}
    for group, entries in entry_points.parse(text).items():
        groups.setdefault(group, {}).update(entries)
    return entry_points.dump(groups)
