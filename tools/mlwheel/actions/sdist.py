"""Writes a source archive, after checking that it has what the wheel's build reads."""

import io
import posixpath
import re
import shlex
import tarfile
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from zlib_ng import gzip_ng

from mlwheel.actions.json_files import load
from mlwheel.actions.request import read_text
from mlwheel.errors import InputError
from mlwheel.text import count
from mlwheel.wheel import Headers

# 2 January 1980, which is within what a zip file can hold in any time zone.
_TIME = 315619200
_LOAD = re.compile(rb"""^load\(\s*["']@{0,2}(?://([^:"']*))?:([^"']+)""", re.MULTILINE)
_FIXED = b"\n# Written by rules_ml_wheel, to keep this sdist's version.\n"


@dataclass(frozen=True)
class Listed:
    executable: bool
    path: Path


@dataclass(frozen=True)
class Listing:
    """From tools/repo/project.py."""

    files: Mapping[str, Listed]
    fixed_version: str
    needed: Mapping[str, str]
    problem: str


@dataclass(frozen=True)
class SdistRequest:
    defines: Mapping[str, str]
    dist_info: Path
    has_derived_requirements: bool
    listing: Path
    needed_files: tuple[str, ...]
    needed_packages: tuple[str, ...]
    output: Path
    problem: str


def run(request: SdistRequest) -> str:
    listing, stem = load(Listing, request.listing), request.output.name.removesuffix(".tar.gz")
    if problem := request.problem or listing.problem:
        raise InputError(problem)
    paths = {name: request.listing.parent / file.path for name, file in listing.files.items()}
    _check_complete(request, listing, paths)
    metadata = Headers.parse((request.dist_info / "METADATA").read_bytes())
    pyproject = tomllib.loads(read_text(paths["pyproject.toml"]))
    _check_name(pyproject, metadata.required("Name"))

    # The index looks for these by the names in the metadata.
    for name in metadata.values("License-File"):
        paths.setdefault(name, request.dist_info / "licenses" / name)
    contents: dict[str, Path | bytes] = {
        **paths,
        ".bazelrc": _bazelrc(request, listing, paths.get(".bazelrc")),
        "PKG-INFO": _pkg_info(metadata, request.has_derived_requirements),
    }
    with (
        request.output.open("wb") as file,
        gzip_ng.GzipNGFile("", "wb", 6, file, mtime=0) as packed,  # type: ignore[no-untyped-call]
        tarfile.open(fileobj=packed, mode="w|", encoding="utf-8") as archive,
    ):
        for name, content in sorted(contents.items()):
            member = tarfile.TarInfo(f"{stem}/{name}")
            member.mtime = _TIME
            member.mode = (
                0o755 if name in listing.files and listing.files[name].executable else 0o644
            )
            with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as source:
                member.size = source.seek(0, io.SEEK_END)
                source.seek(0)
                archive.addfile(member, source)
    is_local = "file:" in str(pyproject["build-system"])
    return "warning: [build-system] requires a local file, which others lack\n" if is_local else ""


def _check_complete(request: SdistRequest, listing: Listing, paths: Mapping[str, Path]) -> None:
    folders = {str(folder) for name in paths for folder in Path(name).parents}
    needed = [*listing.needed, *request.needed_files]
    needed += (_build_file(package, paths) for package in request.needed_packages)
    seen = set(needed)
    for name in needed:
        if name in paths and (name.endswith((".bzl", ".bazel")) or Path(name).name == "BUILD"):
            new = set(_loaded_by(name, paths)) - seen
            seen |= new
            needed += new
    if missing := sorted(seen - paths.keys() - folders):
        more = f" and {count(len(missing) - 5, 'more file')}" if missing[5:] else ""
        raise InputError(
            f"the build needs {', '.join(missing[:5])}{more}, which the sdist lacks. Add that to "
            "git or to `sdist-include` in [tool.mlwheel], and keep it out of `sdist-exclude`"
        )


def _build_file(package: str, paths: Mapping[str, Path]) -> str:
    plain, usual = (posixpath.join(package, name) for name in ("BUILD", "BUILD.bazel"))
    return plain if plain in paths and usual not in paths else usual


def _loaded_by(name: str, paths: Mapping[str, Path]) -> Iterator[str]:
    own = posixpath.dirname(name)
    while own and _build_file(own, paths) not in paths:
        own = posixpath.dirname(own)
    for label in _LOAD.finditer(paths[name].read_bytes()):
        package = own if label[1] is None else label[1].decode()
        yield from (_build_file(package, paths), posixpath.join(package, label[2].decode()))


def _check_name(pyproject: Mapping[str, Any], name: str) -> None:
    stated = str(pyproject.get("project", {}).get("name", name))
    if canonicalize_name(stated) != canonicalize_name(name):
        raise InputError(f"the wheel is {name}, and [project] in pyproject.toml names {stated}")


def _bazelrc(request: SdistRequest, listing: Listing, own: Path | None) -> bytes:
    lines = [f"common {shlex.quote(f'--repo_env={listing.fixed_version}')}\n"]
    lines += (f"build {shlex.quote(f'--define={k}={v}')}\n" for k, v in request.defines.items())
    before = own.read_bytes().partition(_FIXED)[0] if own else b""
    return before + _FIXED + "".join(lines).encode()


def _pkg_info(metadata: Headers, has_derived_requirements: bool) -> bytes:
    # Installers trust an sdist's metadata from 2.2 on, except in the fields that are `Dynamic`.
    version = max("2.2", metadata.required("Metadata-Version"))
    dynamic = ["Requires-Dist"] if has_derived_requirements else []
    return (
        metadata.with_values("Metadata-Version", [version]).with_values("Dynamic", dynamic).dump()
    )
