"""Packs the libraries that the index has chosen to bundle. Analysis cannot know which they are."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mlwheel.bundle import Library
from mlwheel.frontends.actions import pack
from mlwheel.frontends.actions.index import Index
from mlwheel.frontends.actions.json_files import load
from mlwheel.frontends.actions.request import RelinkRequest


@dataclass(frozen=True)
class PackBundleRequest:
    built: tuple[Path, ...]
    """The libraries that the build made, which are to be stripped."""
    compress: bool
    index: Path
    output: Path
    relink: RelinkRequest
    strip: str


def run(request: PackBundleRequest) -> None:
    request.output.mkdir(exist_ok=True)
    for library, packed in packed_libraries(load(Index, request.index), request.output):
        job = pack.PackRequest(
            blob=packed.blob,
            facts=packed.facts,
            compress=request.compress,
            exports=[],
            index=request.index,
            member=library.member,
            needed=None,
            relink=request.relink,
            source=library.source,
            strip=request.strip if library.source in request.built else "",
        )
        pack.run(job)


def packed_libraries(index: Index, folder: Path | None) -> Iterator[tuple[Library, pack.Packed]]:
    if folder:
        for number, library in enumerate(index.bundle.libraries):
            yield library, pack.Packed(folder / f"{number}.packed", folder / f"{number}.json")
