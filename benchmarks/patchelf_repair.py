"""The peer of `mlwheel repair`: unzip, run patchelf on each library, and zip again.

Usage: PATCHELF WHEEL OUTPUT FOLDER..., where the folders are relative to site-packages.
"""

import base64
import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path


def main(patchelf: str, wheel: str, output: str, *folders: str) -> None:
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        tree = Path(scratch)
        with zipfile.ZipFile(wheel) as source:
            source.extractall(tree)
        for library in {*tree.rglob("*.so"), *tree.rglob("*.so.[0-9]*")}:
            relative = (os.path.relpath(tree / folder, library.parent) for folder in folders)
            search_path = ":".join(f"$ORIGIN/{step}" for step in relative)
            subprocess.run([patchelf, "--set-rpath", search_path, library], check=True)
        _zip(tree, output)


def _zip(tree: Path, output: str) -> None:
    (record,) = (path.relative_to(tree) for path in tree.glob("*.dist-info/RECORD"))
    (tree / record).unlink()
    rows = []
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(filter(Path.is_file, tree.rglob("*"))):
            with path.open("rb") as file:
                digest = base64.urlsafe_b64encode(hashlib.file_digest(file, "sha256").digest())
            name = path.relative_to(tree)
            rows.append(f'"{name}",sha256={digest.decode().rstrip("=")},{path.stat().st_size}\n')
            archive.write(path, name)
        archive.writestr(str(record), "".join(rows) + f"{record},,\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
