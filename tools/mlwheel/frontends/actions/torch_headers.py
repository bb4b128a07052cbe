"""Fails if a variant would be compiled against the headers of another torch release."""

import filecmp
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mlwheel.base.errors import InputError

_VERSION = re.compile(r"^\s*#\s*define\s+TORCH_VERSION_(MAJOR|MINOR|PATCH)\s+(\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Suspect:
    """Torch headers that reach a variant through one target."""

    headers: Mapping[str, Path]
    path: str
    release: str


@dataclass(frozen=True)
class TorchHeadersRequest:
    has_binary: bool
    """Whether the project's own targets choose the torch."""
    output: Path
    releases: Mapping[str, Mapping[str, Path]]
    suspects: tuple[Suspect, ...]


def run(request: TorchHeadersRequest) -> None:
    advice = "Depend on @torch or @torch//:headers instead, and not below an `ml_abi_independent`"
    if request.has_binary:
        advice = (
            "If a flag chooses your torch, give it that release's value with `flags.set` in "
            "MODULE.bazel. Torch must not be below an `ml_abi_independent`"
        )
    for release in request.releases:
        suspects = [suspect for suspect in request.suspects if suspect.release == release]
        stated = [_stated(suspect.headers) for suspect in suspects]
        if request.has_binary and not any(stated):
            raise InputError(
                "`binary` has no header that states its torch's release, so nothing shows that "
                f"the variant for {release} is built for it. Make it depend on torch's headers, "
                "torch/version.h among them, or use `ml_abi_extension`"
            )
        # Another patch release of the same series does no harm beside the right one.
        numbers = 3 if request.has_binary and release not in stated else 2
        for suspect, version in zip(suspects, stated, strict=True):
            found = version or _matching(suspect, request.releases) or release
            if found.split(".")[:numbers] != release.split(".")[:numbers]:
                raise InputError(
                    f"the variant for torch {release} would be compiled against the headers of "
                    f"torch {found}, which come through {suspect.path}. {advice}"
                )
    request.output.touch()


def _stated(headers: Mapping[str, Path]) -> str | None:
    for name, path in headers.items():
        if name.endswith("/version.h"):
            numbers = dict(_VERSION.findall(path.read_text(errors="replace")))
            if "MINOR" in numbers:
                return f"{numbers.get('MAJOR', 2)}.{numbers['MINOR']}.{numbers.get('PATCH', 0)}"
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
