"""The PEP 660 back-end of a tree that rules_ml_wheel wrote. It needs only the standard library."""

import base64
import csv
import hashlib
import io
import os
import runpy
import sys
import sysconfig
import zipfile
from pathlib import Path

_HERE = Path(__file__).resolve().parent


def build_editable(wheel_directory: str, *_: object, **__: object) -> str:
    hook = _HERE / "editable_hook.py"
    runpy.run_path(str(hook))["link_siblings"](str(_HERE.parent), sysconfig.get_path("platlib"))
    name = (_HERE / "name").read_text()
    stem = "-".join(name.split("-")[:2])
    module, root = f"_{name.partition('-')[0]}_editable", _HERE / "wheel"
    folders = _import_path()
    with zipfile.ZipFile(Path(wheel_directory, name), "w", strict_timestamps=False) as archive:
        # Python reads a .pth file in the locale's encoding. Editors look for plain paths there.
        plain = "".join(f"{folder}\n" for folder in folders if folder.isascii())
        archive.writestr(f"{module}.pth", f"{plain}import {module}\n")
        call = f"start({list(map(os.fsencode, folders))})"
        archive.writestr(f"{module}.py", f"{hook.read_text()}\n\n{call}\n")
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


def _import_path() -> list[str]:
    """Python reads .pth files only in site-packages, so the tree's own is taken in here."""
    tree = _HERE.parent
    text = "".join(path.read_text("utf-8") for path in tree.glob("*_imports.pth"))
    return [str(tree / folder) for folder in ["", *text.splitlines()]]
