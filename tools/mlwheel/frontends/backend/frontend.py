"""What pip, uv or build has set up around the backend: its Python, its variables and its folder.

No standard tells a backend whether it is isolated, or runs in a copy. So this looks at what each
frontend has done.
"""

import os
import shutil
import stat
import subprocess
import sys
import sysconfig
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

PYTHON_ABI = "cp{}{}{}".format(
    *sys.version_info[:2], "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
)
# Unlike a build environment's link to it, this is the same in every build.
PYTHON = os.path.realpath(sys.executable)


def is_unpacked_sdist() -> bool:
    return Path("PKG-INFO").exists() and not Path(".git").exists()


def is_uv() -> bool:
    """uv names its program to all that it starts, which may be another frontend."""
    parent = os.path.realpath(f"/proc/{os.getppid()}/exe")
    return "UV" in os.environ and os.path.realpath(os.environ["UV"]) == parent


def is_temporary_copy() -> bool:
    """pip clones a URL into $TMPDIR after it has started, and uv clones it into its cache."""
    is_pip_s = "PIP_BUILD_TRACKER" in os.environ and _temporary_root() in Path.cwd().parents
    if is_pip_s and Path("pyproject.toml").stat().st_ctime > _start_of_pip():
        return True
    return is_unpacked_sdist() or any(map(_is_uv_s_cache, Path.cwd().parents))


def users_environment() -> dict[str, str]:
    """Without the build environment, whose new name in PATH would have Bazel compile everything."""
    variables = dict(os.environ)
    variables.pop("PIP_BUILD_TRACKER", None)
    if temporary := _build_environment():
        variables.pop("PYTHONNOUSERSITE", None)
        for name in ("PATH", "PYTHONPATH", "VIRTUAL_ENV"):
            entries = variables.pop(name, "").split(os.pathsep)
            if kept := os.pathsep.join(e for e in entries if not _is_in(e, temporary)):
                variables[name] = kept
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
    return None if _build_environment() else package_folder("torch")


def _build_environment() -> Path | None:
    """The folder that the frontend has made for an isolated build."""
    prefix, hook = (
        Path(sys.prefix).resolve(),
        getattr(sys.modules.get("sitecustomize"), "__file__", ""),
    )
    # pip keeps the user's Python, whose packages it swaps out in a sitecustomize module of its own.
    if (
        hook
        and "PIP_BUILD_TRACKER" in os.environ
        and _is_from_mkdtemp(Path(hook).resolve().parents[1])
    ):
        return Path(hook).resolve().parents[1]
    if is_uv():
        return prefix if any(map(_is_uv_s_cache, prefix.parents[1:2])) else None
    # An environment that has the frontend in it is the user's.
    has_frontend = package_folder("pip" if "PIP_BUILD_TRACKER" in os.environ else "build")
    return prefix if _is_from_mkdtemp(prefix) and not has_frontend else None


def _is_from_mkdtemp(folder: Path) -> bool:
    return folder.stat().st_mode & 0o777 == stat.S_IRWXU and folder.parent == _temporary_root()


def _temporary_root() -> Path:
    return Path(tempfile.gettempdir()).resolve()


def _is_uv_s_cache(folder: Path) -> bool:
    return is_uv() and (folder / "CACHEDIR.TAG").exists()


def _is_in(entry: str, folder: Path) -> bool:
    return bool(entry) and Path(entry).resolve().is_relative_to(folder)


def _start_of_pip() -> float:
    """A moment after it, since the kernel counts in ticks. pip takes longer than that to load."""
    ticks = Path(f"/proc/{os.getppid()}/stat").read_bytes().rpartition(b")")[2].split()[19]
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - int(ticks) / os.sysconf("SC_CLK_TCK")
    return time.time() - age + 0.05
