"""Fills ./site-packages, from pinned wheels that it downloads into ./wheels or from a folder.

An sdist goes into ./source instead. The argument is a `Request`, as a JSON file.
"""

from __future__ import annotations

import compileall
import json
import os
import py_compile
import sys
import tarfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from repo.host import HostError, pin_key, pip, run_main, sdist_options, sha256, target_options

_WHEELS = Path("wheels")
_SITE = Path("site-packages")
_SOURCE = Path("source")
_SCRATCH = Path("requirements.txt")
# One of these would start a package of its own, and hide its folder from glob().
_BUILD_FILES = ("BUILD", "BUILD.bazel")
_ESCAPED = ".ml_wheel_escaped"


@dataclass(frozen=True)
class Request:
    pins: dict[str, dict[str, str]]
    sdist: bool = False
    closure_of: Sequence[str] = ()
    """Requirements to download with their dependencies, instead of all of `pins`."""
    is_exact: bool = False
    """Whether to refuse a build with another local label than the pinned files have."""
    python: str = ""
    cpu: str = ""
    source: str = ""
    """A folder to take the place of a download."""
    unpack: Sequence[str] = ()
    """Files and folders to put in site-packages; "." is everything, with its bytecode."""


def _pinned(pins: dict[str, dict[str, str]]) -> list[str | Path]:
    # Given the hashes, pip passes over files that the index has added since the pin was written.
    with _SCRATCH.open("w") as scratch:
        for requirement, files in pins.items():
            print(requirement, *(f"--hash=sha256:{d}" for d in files.values()), file=scratch)
    # The host's Python only downloads them.
    return ["--no-deps", "--ignore-requires-python", "--require-hashes", "--requirement", _SCRATCH]


def download_all(request: Request) -> None:
    names = [name for files in request.pins.values() for name in files]
    platforms = {tag for name in names for tag in name[:-4].rpartition("-")[2].split(".")}
    suitable = sorted(tag for tag in platforms if tag.endswith(request.cpu))
    options = target_options(request.python, suitable or ["any"]) if request.python else []
    pins = request.pins
    if request.is_exact:
        pins = {"===".join(min(files).split("-")[:2]): files for files in pins.values()}
    try:
        _download([*_pinned(pins), *options])
    except HostError as error:
        if request.is_exact and (label := min(pins).partition("+")[2]):
            index = f"https://download.pytorch.org/whl/{label}"
            raise HostError(f"{error}\nPyPI lacks that build. Set `index_url`: {index}") from None
        raise


def download_closure(request: Request) -> None:
    # What a release depends on differs between its builds (CPU, CUDA), so pip resolves within
    # the pinned versions. It takes no hashes from constraints, so we check them.
    _SCRATCH.write_text("".join(f"{requirement}\n" for requirement in request.pins))
    _download(["--constraint", _SCRATCH, *request.closure_of])
    for wheel in _WHEELS.iterdir():
        pinned = request.pins.get(pin_key(wheel.name), {}).get(wheel.name)
        if (actual := sha256(wheel)) != pinned:
            raise HostError(f"{wheel.name} has sha256 {actual}, and its pin is {pinned}")


def _download(arguments: list[str | Path]) -> None:
    index_url = os.environ.get("ML_WHEEL_INDEX_URL", "")
    pip(["download", "--only-binary=:all:", "--dest", _WHEELS, *arguments], index_url)
    _SCRATCH.unlink()


def unpack(wheel: Path, paths: Sequence[str]) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            name = member.filename
            is_wanted = any(path in (".", name) or name.startswith(f"{path}/") for path in paths)
            if is_wanted and not member.is_dir():
                _settle(Path(archive.extract(member, _SITE)), member.external_attr >> 16)


def fetch_sdist(request: Request) -> None:
    _download([*_pinned(request.pins), *sdist_options(list(request.pins))])
    (sdist,) = _WHEELS.iterdir()
    with tarfile.open(sdist) as archive:
        for member in archive:
            # A link becomes a copy of its target, and the top folder is dropped.
            _, *parts = Path(member.name).parts
            if ".." in parts or member.name.startswith("/"):
                raise HostError(f"{sdist.name} has {member.name}, which is outside its folder")
            if not member.isdir() and (content := archive.extractfile(member)):
                path = _SOURCE.joinpath(*parts)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.read())
                _settle(path, member.mode)


def _settle(path: Path, mode: int) -> None:
    if mode & 0o100:
        path.chmod(0o755)
    if path.name in _BUILD_FILES:
        path.rename(f"{path}{_ESCAPED}")


def link(source: Path, paths: Sequence[str]) -> None:
    """Mirrors parts of an installed package or a checkout, file by file."""
    for top in (source / path for path in paths):
        walk = os.walk(top, followlinks=True)
        files = [Path(folder, name) for folder, _, names in walk for name in names]
        for file in files or [top]:
            mirror = _SITE / file.relative_to(source)
            if file.is_file() and file.name not in _BUILD_FILES and not mirror.exists():
                mirror.parent.mkdir(parents=True, exist_ok=True)
                mirror.symlink_to(file)


def main() -> None:
    request = Request(**json.loads(Path(sys.argv[1]).read_bytes()))
    if request.sdist:
        fetch_sdist(request)
        return
    if request.source:
        link(Path(request.source), request.unpack)
        return
    (download_closure if request.closure_of else download_all)(request)
    for wheel in sorted(_WHEELS.iterdir()):
        unpack(wheel, request.unpack)
    if "." in request.unpack:
        # A sandbox throws away the bytecode that an action writes, so each would compile again.
        mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
        compileall.compile_dir(_SITE, quiet=2, invalidation_mode=mode)


if __name__ == "__main__":
    run_main(main)
