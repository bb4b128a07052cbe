"""The PEP 660 back-end of a tree that rules_ml_wheel wrote. It needs only the standard library."""

import base64
import csv
import hashlib
import io
import sys
import sysconfig
import zipfile
from pathlib import Path

_HERE = Path(__file__).resolve().parent


def build_editable(wheel_directory: str, *_: object, **__: object) -> str:
    _link_siblings()
    name = (_HERE / "name").read_text()
    stem = "-".join(name.split("-")[:2])
    root = _HERE / "wheel"
    with zipfile.ZipFile(Path(wheel_directory, name), "w", strict_timestamps=False) as archive:
        archive.writestr(f"_{name.partition('-')[0]}_editable.pth", _import_path())
        for path in sorted(filter(Path.is_file, root.glob(f"{stem}.*/**/*"))):
            archive.write(path, path.relative_to(root))
        record = io.StringIO()
        for member in archive.infolist():
            digest = base64.urlsafe_b64encode(hashlib.sha256(archive.read(member)).digest())
            row = member.filename, f"sha256={digest.decode().rstrip('=')}", member.file_size
            csv.writer(record).writerow(row)
        record_name = f"{stem}.dist-info/RECORD"
        archive.writestr(record_name, f"{record.getvalue()}{record_name},,\n")
    return name


def build_wheel(*_: object, **__: object) -> str:
    sys.exit("This tree is for `pip install -e`. For a wheel, use `bazel build`.")


def _import_path() -> str:
    """Python reads .pth files only in site-packages, so the tree's own is taken in here."""
    tree = _HERE.parent
    inner = [line for path in tree.glob("*_imports.pth") for line in path.read_text().splitlines()]
    return "".join(f"{tree / folder}\n" for folder in ["", *inner])


def _link_siblings() -> None:
    """Native files look for packages such as nvidia beside their own, which is now in the tree."""
    for name in (_HERE / "siblings").read_text(encoding="utf-8").splitlines():
        link = _HERE.parent / name
        if link.is_symlink():
            link.unlink()
        if not link.exists():
            link.symlink_to(Path(sysconfig.get_path("platlib"), name))
