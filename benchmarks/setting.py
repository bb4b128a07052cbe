"""What every benchmark gets: its inputs, a folder, and the installed commands."""

import shutil
import subprocess
import sys
import venv
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.cost import Cost, measure

Job = Callable[[], Cost]


@dataclass(frozen=True)
class Setting:
    tensorflow: Path
    jaxlib: Path
    torch: Path
    patchelf: Path
    folder: Path
    """Empty, and deleted afterwards."""

    def job(self, *command: str | Path) -> Job:
        return partial(measure, command, self.folder)

    def script(self, name: str, *arguments: str | Path) -> Job:
        return self.job("python", Path(__file__).with_name(name), *arguments)

    def ours(self, command: str, wheel: Path, *options: str) -> Job:
        return self.job("mlwheel", command, wheel, "--output=.", *options)

    def copy_floor(self, wheel: Path) -> dict[str, Job]:
        return {"floor: cp": self.job("cp", wheel, "copy.whl")}

    def read_floor(self, wheel: Path, pattern: str) -> dict[str, Job]:
        return {f"floor: inflate and hash {pattern}": self.script("floor.py", wheel, pattern)}


def install_commands(checkout: Path, packages: Collection[Path], scratch: Path) -> Path:
    """Installs ours and the peers with pip, as a user does, and returns their folder."""
    source, environment = scratch / "source", scratch / "environment"
    shutil.copytree(checkout, source, ignore=shutil.ignore_patterns(".*", "bazel-*", "build"))
    venv.create(environment, symlinks=True)
    (pip,) = (path for path in packages if path.name.startswith("pip-"))
    command = [sys.executable, f"{pip}/pip", f"--python={environment}/bin/python", "install", "-q"]
    command += ["--no-index", *{f"--find-links={path.parent}" for path in packages}]
    subprocess.run([*command, source, "auditwheel", "editwheel", "wheel"], check=True)
    return environment / "bin"
