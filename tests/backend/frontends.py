"""Real pip, uv and build, in clean environments that see only the wheels of the tests."""

import os
import shlex
import sys
import tarfile
from pathlib import Path

from tests.support import bazel, runfiles, wheels
from tests.support.process import run

(UV,) = wheels.TOOLS.glob("uv-*.data/scripts/uv")
PYPROJECT = """
[build-system]
requires = ["mlwheel"]
build-backend = "mlwheel.backend"

[project]
name = "acme"
dynamic = ["version"]

[tool.mlwheel]
target = "//:wheel"
"""


class Frontends:
    """`bazel` on their PATH is that of a `bazel.workspace`, unless the test says otherwise."""

    def __init__(self, workspace, scratch):
        self.workspace, self.scratch = workspace, scratch
        self.variables = dict(workspace.environment)
        links = Path(self.variables["PIP_FIND_LINKS"])
        for wheel in runfiles.files("frontends"):
            if not (links / wheel.name).exists():
                (links / wheel.name).symlink_to(wheel)
        source = bazel.copy_checkout(scratch / "source")
        wheels.tool("pip", "wheel", "--no-index", "--no-deps", "-f", links, source, "-w", links)
        self.bazel = scratch / "bin/bazel"
        command = shlex.join(map(str, workspace.command))
        bazel.write_files(scratch, {"bin/bazel": f'#!/bin/sh\nexec {command} "$@"'})
        self.bazel.chmod(0o755)
        self.variables |= {
            "PATH": f"{self.bazel.parent}:{self.variables['PATH']}",
            "UV_CACHE_DIR": str(scratch / "uv"),
            "UV_FIND_LINKS": str(links),
            "UV_NO_CONFIG": "1",
            "UV_OFFLINE": "1",
            "UV_PYTHON_DOWNLOADS": "never",
        }
        # So that a plain `bazel build` has the PATH that the frontends start with.
        workspace.environment = self.variables
        self._builder = wheels.Environment(scratch / "builder")
        self.pip(self._builder, "install", "build")

    def _run(self, *command, env=(), cwd=None, **options):
        variables = {k: v for k, v in (self.variables | dict(env)).items() if v is not None}
        return run(*command, env=variables, cwd=cwd or self.workspace.folder, **options)

    def pip(self, environment, *arguments, **options):
        pip = [sys.executable, "-B", wheels.TOOLS / "pip", "--python", environment.python]
        return self._run(*pip, *arguments, **options)

    def uv(self, environment, *arguments, **options):
        return self._run(UV, *arguments, "--no-index", "--python", environment.python, **options)

    def build(self, *arguments, **options):
        return self._run(self._builder.python, "-m", "build", *arguments, **options)

    def hook(self, name, folder, settings=None, **options):
        """Calls one hook as a frontend does, without the time that it takes to isolate it."""
        if not list(self._builder.site_packages.glob("mlwheel")):
            self.pip(self._builder, "install", "mlwheel")
        folder.mkdir(parents=True, exist_ok=True)
        code = f"import mlwheel.backend as b; b.{name}({str(folder)!r}, {settings!r})"
        return self._run(self._builder.python, "-I", "-c", code, **options)

    def refusal(self, name, settings=None, **options):
        """What the backend says last, after Bazel's own output."""
        result = self.hook(name, self.scratch / "unused", settings, check=False, **options)
        assert result.returncode == 1, result.stderr
        assert "Traceback" not in result.stderr
        assert not list((self.scratch / "unused").iterdir())
        return result.stderr


def members(sdist):
    with tarfile.open(sdist) as archive:
        return {m.name.partition("/")[2]: archive.extractfile(m).read() for m in archive}


def unpacked(sdist, folder):
    folder.mkdir(parents=True)
    run("tar", "-xzf", sdist, "-C", folder)
    (top,) = folder.iterdir()
    return top


def servers_of(folder):
    """The Bazel servers whose workspace is in a folder."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if os.fsencode(f"--workspace_directory={folder}") in path.read_bytes():
                found.append(path.parent.name)
        except OSError:
            continue
    return found
