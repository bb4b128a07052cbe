"""The .dist-info folder of a built wheel."""

from collections.abc import Iterator
from pathlib import Path

from mlwheel.actions.metadata import build_metadata
from mlwheel.actions.project import EntryPoints, read_project
from mlwheel.actions.request import Request
from mlwheel.wheel import Headers, Identity, Packer, Wheel, WheelFile
from mlwheel.wheel.requirements import with_siblings_pinned

_ENTRY_POINTS = "entry_points.txt"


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
    if merged := _entry_points(project.entry_points, contents.get(_ENTRY_POINTS, b"").decode()):
        contents[_ENTRY_POINTS] = merged.encode()
    for name, content in contents.items():
        yield packer.pack(f"{identity.stem}.dist-info/{name}", [content])


def _entry_points(inherited: EntryPoints, text: str) -> str:
    """The project's and py_wheel's together, in one form for all releases of py_wheel."""
    groups = {group: dict(entries) for group, entries in inherited.items()}
    entries: dict[str, str] = {}
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("["):
            entries = groups.setdefault(line.strip("[]"), {})
        else:
            name, _, value = line.partition("=")
            entries[name.strip()] = value.strip()
    return "\n".join(
        f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in sorted(entries.items()))
        for group, entries in sorted(groups.items())
        if entries
    )
