"""Pins and fetches sets of conda-forge packages.

python3 -m repo.conda pin   PIN_FILE NAME CLIENT PLATFORM SPEC...
python3 -m repo.conda fetch PIN_FILE NAME CLIENT FOLDER [PACKAGE...]

CLIENT is micromamba, mamba or conda. For `fetch`, it may also be a folder that has py-rattler.
"""

from __future__ import annotations

import json
import shutil
import sys
import tempfile
from pathlib import Path

from repo import conda_program, conda_rattler
from repo.conda_package import Package
from repo.host import run_main

_UNUSED = {"pip", "setuptools", "wheel", "packaging"}


def pin(pin_file: str, name: str, client: str, platform: str, *specs: str) -> None:
    solved = conda_program.solve(client, platform, specs)
    files = {package.path: package.sha256 for package in solved if package.name not in _UNUSED}
    path = Path(pin_file)
    pins = json.loads(path.read_bytes()) if path.exists() else {}
    pins[name] = {"files": files, "platform": platform, "specs": specs}
    path.write_text(json.dumps(pins, indent=2, sort_keys=True) + "\n")


def fetch(pin_file: str, name: str, client: str, folder: str, *names: str) -> None:
    """Unpacks the set, or some of it. Installing would write this machine's paths into it."""
    pinned = json.loads(Path(pin_file).read_bytes())[name]
    packages = [Package(path, digest) for path, digest in pinned["files"].items()]
    packages = [package for package in packages if not names or package.name in names]
    packages.sort(key=lambda package: package.file_name)
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as cache:
        if Path(client).is_dir():
            trees = conda_rattler.unpack(client, packages, Path(cache))
        else:
            trees = conda_program.unpack(client, pinned["platform"], packages, Path(cache))
        for tree in trees:
            for path in tree.iterdir():
                if path.name != "info":
                    _merge(path, Path(folder, path.name))
    # Bazel refuses a symlink to a package that is not part of this set.
    for link in [path for path in Path(folder).rglob("*") if not path.exists()]:
        link.unlink()


def _merge(source: Path, target: Path) -> None:
    """Copies, since the source may be in the user's own cache. Clients differ in their modes."""
    if source.is_dir() and not source.is_symlink():
        for path in source.iterdir():
            _merge(path, target / path.name)
    elif not target.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        shutil.copyfile(source, target, follow_symlinks=False)
        if not source.is_symlink() and source.stat().st_mode & 0o100:
            target.chmod(0o755)


if __name__ == "__main__":
    run_main(lambda: (pin if sys.argv[1] == "pin" else fetch)(*sys.argv[2:]))
