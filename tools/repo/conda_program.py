"""Runs micromamba, mamba or conda, with the user's own configuration."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from repo.conda_package import Package, channel_error
from repo.host import HostError

# The solver must choose packages that also run on the oldest system that we build for.
_OLDEST = {"CONDA_OVERRIDE_GLIBC": "2.28", "CONDA_OVERRIDE_OSX": "11.0"}


def solve(program: str, platform: str, specs: Sequence[str]) -> list[Package]:
    with tempfile.TemporaryDirectory() as cache:
        solved = json.loads(_create(program, platform, Path(cache), "--dry-run", "--json", *specs))
    return [Package(f"{p['subdir']}/{p['fn']}", p["sha256"]) for p in solved["actions"]["FETCH"]]


def unpack(program: str, platform: str, packages: Sequence[Package], cache: Path) -> list[Path]:
    """Each package's folder, checked by its archive's hash."""
    # Given URLs in place of specs, mamba downloads nothing, and conda installs and runs scripts.
    specs = ["=".join(package.stem.rsplit("-", 2)) for package in packages]
    _create(program, platform, cache, "--download-only", "--no-deps", *specs)

    # A client downloads nothing that one of the user's caches has. The first key is conda's.
    info = json.loads(_run(program, platform, cache, "info", "--json"))
    # Ours wins. mamba may list it wrongly, since it masks what looks like a token in a path.
    caches = [*(info.get("pkgs_dirs") or info["package cache"]), str(cache)]
    archives = {path.name: path for folder in caches for path in _archives(folder)}
    trees = []
    for package in packages:
        if not (archive := archives.get(package.file_name)):
            raise HostError(
                f"{program} left no {package.file_name} to compare with its pin. "
                f"If a cache has it only unpacked, run `{program} clean --packages`."
            )
        package.check(archive)
        trees.append(archive.with_name(package.stem))
        if cache not in archive.parents:
            # Environments link to the files in a user's cache, so those may have been edited.
            trees[-1] = cache / "checked" / package.stem
            _extract(program, info.get("sys.executable"), archive, trees[-1])
    return trees


def _extract(program: str, python: str | None, archive: Path, folder: Path) -> None:
    """conda has no such command, but the Python that runs it has one."""
    if python:
        command = [python, "-m", "conda_package_handling", "extract", str(archive), "--dest"]
    else:
        command = [program, "package", "extract", str(archive)]
    folder.mkdir(parents=True)
    _output([*command, str(folder)], os.environ)


def _archives(cache: str) -> Iterator[Path]:
    for folder, folders, files in os.walk(cache):
        if Path(folder, "info/index.json").exists():
            folders.clear()
        else:
            yield from (Path(folder, name) for name in files)


def _create(program: str, platform: str, cache: Path, *arguments: str) -> str:
    options = ["--yes", f"--prefix={cache}/unused", "--override-channels", "--channel=conda-forge"]
    return _run(program, platform, cache, "create", *options, *arguments)


def _run(program: str, platform: str, cache: Path, *arguments: str) -> str:
    variables = {**os.environ, **_OLDEST, "CONDA_PKGS_DIRS": str(cache), "CONDA_SUBDIR": platform}
    if alias := os.environ.get("CONDA_CHANNEL_ALIAS"):
        variables.setdefault("MAMBA_CHANNEL_ALIAS", alias)
    return _output([program, *arguments], variables)


def _output(command: list[str], variables: Mapping[str, str]) -> str:
    result = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    if result.returncode:
        raise channel_error(f"`{command[0]} {command[1]}` failed:\n{result.stdout}{result.stderr}")
    return result.stdout
