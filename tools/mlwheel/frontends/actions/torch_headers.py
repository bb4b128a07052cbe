"""Fails if a variant would be compiled against the headers of another torch release."""

import filecmp
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mlwheel.base.errors import InputError

_VERSION = re.compile(r"^\s*#\s*define\s+TORCH_VERSION_(MAJOR|MINOR)\s+(\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Suspect:
    """Torch headers that reach a variant from somewhere other than its own torch release."""

    headers: Mapping[str, Path]
    path: str
    release: str


@dataclass(frozen=True)
class TorchHeadersRequest:
    output: Path
    releases: Mapping[str, Mapping[str, Path]]
    suspects: tuple[Suspect, ...]


def run(request: TorchHeadersRequest) -> None:
    for suspect in request.suspects:
        release = suspect.release
        found = _stated(suspect.headers) or _matching(suspect, request.releases) or release
        if found.split(".")[:2] != release.split(".")[:2]:
            raise InputError(
                f"the variant for torch {release} would be compiled against the headers of torch "
                f"{found}, which come through {suspect.path}. Depend on @torch or "
                "@torch//:headers instead, and not below an `ml_abi_independent`"
            )
    request.output.touch()


def _stated(headers: Mapping[str, Path]) -> str | None:
    for name, path in headers.items():
        if name.endswith("/version.h"):
            numbers = dict(_VERSION.findall(path.read_text(errors="replace")))
            if "MINOR" in numbers:
                return f"{numbers.get('MAJOR', 2)}.{numbers['MINOR']}"
    return None


def _matching(suspect: Suspect, releases: Mapping[str, Mapping[str, Path]]) -> str | None:
    """A header that equals no release's is the user's own edit."""
    for name, path in suspect.headers.items():
        equal = [
            release
            for release, files in releases.items()
            if name in files and filecmp.cmp(path, files[name], shallow=False)
        ]
        if equal and suspect.release not in equal:
            return equal[0]
    return None
