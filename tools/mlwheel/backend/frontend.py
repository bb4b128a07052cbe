"""What pip, uv or build has set up around the backend: its Python, its variables and its folder."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

# No standard tells a backend of these folders, so it goes by the names that pip, build and uv use.
_BUILD_ENVIRONMENT = re.compile(r"/((pip-)?build-env-\w{8}|builds-v\d+)/")
_TEMPORARY_COPY = re.compile(r"/(pip-(req-build|install|wheel|download)-\w{8}|git-v\d+/checkouts)/")

PYTHON_ABI = "cp{}{}{}".format(
    *sys.version_info[:2], "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
)
# Unlike a build environment's link to it, this is the same in every build.
PYTHON = os.path.realpath(sys.executable)


def is_unpacked_sdist() -> bool:
    return Path("PKG-INFO").exists() and not Path(".git").exists()


def is_temporary_copy() -> bool:
    return is_unpacked_sdist() or bool(_TEMPORARY_COPY.search(f"{Path.cwd()}/"))


def users_environment() -> dict[str, str]:
    """Without the build environment, whose new name in PATH would have Bazel compile everything."""
    variables = dict(os.environ)
    for name in ("PATH", "PYTHONPATH", "VIRTUAL_ENV"):
        entries = variables.pop(name, "").split(os.pathsep)
        if kept := os.pathsep.join(e for e in entries if not _BUILD_ENVIRONMENT.search(f"{e}/")):
            variables[name] = kept
    variables.pop("PIP_BUILD_TRACKER", None)
    if _is_isolated():
        variables.pop("PYTHONNOUSERSITE", None)
    return variables


def is_first_on_path() -> bool:
    """Whether a plain `bazel build` would take this Python for the host's."""
    found = shutil.which("python3", path=users_environment().get("PATH"))
    return bool(found) and os.path.realpath(found or "") == PYTHON


def lacks_pip() -> bool:
    """The rules download with pip, which a system's Python or uv's environment may not have."""
    python = "python3" if is_first_on_path() else PYTHON
    command = [python, "-c", "import pip"]
    return bool(subprocess.run(command, env=users_environment(), capture_output=True).returncode)


def package_folder(name: str) -> Path | None:
    spec = find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None


def installed_torch() -> Path | None:
    """One in a build environment is not the one that the wheel will run with."""
    return None if _is_isolated() else package_folder("torch")


def _is_isolated() -> bool:
    return any(_BUILD_ENVIRONMENT.search(f"{entry}/") for entry in sys.path)
