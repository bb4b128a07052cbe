"""Keeps what stripping removes, where a debugger looks for it: under each file's build id."""

from dataclasses import dataclass
from pathlib import Path

from mlwheel.base.errors import InputError, blame
from mlwheel.base.text import as_warnings
from mlwheel.formats import elf
from mlwheel.formats.elf import machine
from mlwheel.frontends.actions.index import Index
from mlwheel.frontends.actions.json_files import load
from mlwheel.frontends.actions.pack import run_strip
from mlwheel.systems import HEAD_SIZE


@dataclass(frozen=True)
class DebugSymbolsRequest:
    built: tuple[Path, ...]
    """The libraries that are stripped if they are bundled."""
    files: tuple[tuple[str, Path], ...]
    index: Path
    output: Path
    strip: str


def run(request: DebugSymbolsRequest) -> str:
    index = load(Index, request.index)
    files = [(member, path) for member, path in request.files if member not in index.unused]
    files += (pair for pair in index.plan.bundle.libraries.items() if pair[1] in request.built)
    request.output.mkdir(exist_ok=True)
    without = []
    for member, source in files:
        with source.open("rb") as file, blame(member):
            if not elf.is_loadable(file.read(HEAD_SIZE)):
                continue
            if not _has_symbols(image := elf.Image(file)):
                without.append(member)
                continue
            if not (build_id := machine.build_id(image)):
                raise InputError(
                    "it has no build id, by which a debugger would find its symbols. "
                    "Link it with -Wl,--build-id"
                )
            output = request.output / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
            output.parent.mkdir(parents=True, exist_ok=True)
            run_strip(request.strip, ["--only-keep-debug"], source, output)
    return as_warnings(
        f"{member} has no symbols to keep, since its own rule stripped it. Link it without -Wl,-s"
        for member in without
    )


def _has_symbols(image: elf.Image) -> bool:
    return any(section.sh_type == "SHT_SYMTAB" for section in image.sections)
