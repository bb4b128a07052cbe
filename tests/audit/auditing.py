"""Makes a wheel of some files, and audits it with the command."""

import contextlib
import io
import json
import sys
import tempfile
from pathlib import Path

from mlwheel.frontends.cli.main import main
from tests.support import binaries, wheels

PYTHON = f"cp3{sys.version_info.minor}"
TAG = f"{PYTHON}-{PYTHON}-linux_x86_64"


def report(wheel, *options):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        status = main(["audit", str(wheel), "--json", *map(str, options)])
    (found,) = json.loads(printed.getvalue())
    assert status == any(finding["severity"] == "error" for finding in found["findings"])
    return found


def only(found, check, severity="error"):
    """The message of a report's one finding."""
    (finding,) = found["findings"]
    assert (finding["check"], finding["severity"]) == (check, severity)
    return f"{finding['file']}: {finding['message']}"


def passes(found):
    assert found["findings"] == []
    return True


class Tree:
    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "tree"

    def library(self, name, *arguments, **options):
        return binaries.library(self.root / name, *arguments, **options)

    def outside(self, name, *arguments, **options):
        """A library to link to, which the wheel does not hold."""
        return binaries.library(self.folder / "outside" / name, *arguments, **options)

    def wheel(self, tag=TAG, requires=(), version="1.0"):
        files = {str(p.relative_to(self.root)): p for p in self.root.rglob("*") if p.is_file()}
        metadata = "".join(f"Requires-Dist: {text}\n" for text in requires)
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        return wheels.make_wheel(folder, "demo", version, files, tag=tag, metadata=metadata)

    def audit(self, *options, **wheel):
        return report(self.wheel(**wheel), *options)
