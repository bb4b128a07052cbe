"""Packs the libraries that the index has chosen to bundle. Analysis cannot know which they are."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mlwheel.frontends.actions import pack
from mlwheel.frontends.actions.index import Index
from mlwheel.frontends.actions.json_files import load


@dataclass(frozen=True)
class PackBundleRequest:
    built: tuple[Path, ...]
    """The libraries that the build made, which are to be stripped."""
    output: Path
    settings: pack.PackSettings


def run(request: PackBundleRequest) -> str:
    request.output.mkdir(exist_ok=True)
    index, warnings = load(Index, request.settings.index), ""
    for member, source, packed in packed_libraries(index, request.output):
        job = pack.PackRequest(
            member=member, source=source, **vars(request.settings) | vars(packed)
        )
        warnings += pack.run(job if source in request.built else replace(job, strip=""))
    return warnings


def packed_libraries(index: Index, folder: Path | None) -> Iterator[tuple[str, Path, pack.Packed]]:
    """Each with its path in the wheel, and its source."""
    if folder:
        for number, library in enumerate(sorted(index.plan.bundle.libraries.items())):
            yield *library, pack.Packed(folder / f"{number}.packed", folder / f"{number}.json")
