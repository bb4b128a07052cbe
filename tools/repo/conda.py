"""Pins and fetches sets of conda-forge packages, through micromamba and its configuration.

python3 -m repo.conda pin   PIN_FILE NAME PLATFORM SPEC...
python3 -m repo.conda fetch PIN_FILE NAME FOLDER [PACKAGE...]
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from repo.host import HostError, run_main, sha256, without_credentials

# The solver must choose packages that also run on the oldest system that we build for.
_OLDEST = {"CONDA_OVERRIDE_GLIBC": "2.28", "CONDA_OVERRIDE_OSX": "11.0"}
_UNUSED = {"pip", "setuptools", "wheel", "packaging"}


def _create(platform: str, cache: str, *arguments: str) -> str:
    if not shutil.which("micromamba"):
        raise HostError("It comes from conda-forge, so put micromamba on PATH.")
    command = ["micromamba", "create", "--yes", f"--prefix={cache}/unused", "--platform", platform]
    result = subprocess.run(
        [*command, "--override-channels", "--channel=conda-forge", *arguments],
        env={**os.environ, **_OLDEST, "CONDA_PKGS_DIRS": cache},
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode:
        raise HostError(f"micromamba failed:\n{without_credentials(result.stdout + result.stderr)}")
    return result.stdout


def pin(pin_file: str, name: str, platform: str, *specs: str) -> None:
    with tempfile.TemporaryDirectory() as cache:
        solved = json.loads(_create(platform, cache, "--dry-run", "--json", *specs))
    files = {p["fn"]: p["sha256"] for p in solved["actions"]["LINK"] if p["name"] not in _UNUSED}
    path = Path(pin_file)
    pins = json.loads(path.read_bytes()) if path.exists() else {}
    pins[name] = {"files": files, "platform": platform, "specs": specs}
    path.write_text(json.dumps(pins, indent=2, sort_keys=True) + "\n")


def fetch(pin_file: str, name: str, folder: str, *packages: str) -> None:
    """Unpacks the set, or some of it. Installing would write this machine's paths into it."""
    pinned = json.loads(Path(pin_file).read_bytes())[name]
    stems = {
        file: re.sub(r"\.(conda|tar\.bz2)$", "", file)
        for file in pinned["files"]
        if not packages or file.rsplit("-", 2)[0] in packages
    }
    specs = ["=".join(stem.rsplit("-", 2)) for stem in stems.values()]
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as cache:
        _create(pinned["platform"], cache, "--quiet", "--download-only", "--no-deps", *specs)
        for file, stem in sorted(stems.items()):
            archive = next(Path(cache).rglob(file), None)
            found = sha256(archive) if archive else "none"
            if not archive or found != pinned["files"][file]:
                raise HostError(
                    f"{file} has sha256 {found}, and its pin is {pinned['files'][file]}"
                )
            shutil.rmtree(archive.with_name(stem) / "info")
            _merge(archive.with_name(stem), Path(folder))
    # Bazel refuses a symlink to a package that is not part of this set.
    for link in [path for path in Path(folder).rglob("*") if not path.exists()]:
        link.unlink()


def _merge(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for path in source.iterdir():
        if path.is_dir() and not path.is_symlink():
            _merge(path, target / path.name)
        elif not (target / path.name).is_dir():
            path.replace(target / path.name)


if __name__ == "__main__":
    run_main(lambda: (pin if sys.argv[1] == "pin" else fetch)(*sys.argv[2:]))
