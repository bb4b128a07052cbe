"""bazelw's set-up from conda-forge and Debian, for real, into an empty cache."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests.support import bazel
from tests.support.process import run


@pytest.fixture
def checkout(tmp_path):
    return bazel.copy_checkout(tmp_path / "checkout")


@pytest.fixture
def cache():
    """A test's own folder has too long a path for a #! line."""
    (Path.home() / ".cache").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=Path.home() / ".cache") as folder:
        yield Path(folder)


def environment(cache, path=()):
    folders = [*map(str, path), os.environ["PATH"]]
    return {
        "BAZELW_CACHE": str(cache),
        "HOME": os.environ["HOME"],
        "PATH": ":".join(folders),
    }


def test_a_failure_shows_the_command_and_its_output(checkout, cache, tmp_path):
    bazel.write_files(tmp_path, {"bin/micromamba": "#!/bin/sh\necho no route to channel; exit 7"})
    (tmp_path / "bin/micromamba").chmod(0o755)
    variables = environment(cache, [tmp_path / "bin"])
    result = run(sys.executable, checkout / "bazelw", "info", env=variables, check=False)
    assert result.returncode == 1
    for text in ("exited with status 7", "no route to channel", "The whole log is"):
        assert text in result.stderr


def test_after_a_kill_two_runs_at_once_both_get_bazel(checkout, cache):
    def start():
        return subprocess.Popen(
            [sys.executable, checkout / "bazelw", "--version"],
            env=environment(cache),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            text=True,
        )

    killed = start()
    while killed.poll() is None and not list(cache.glob("conda-*/env/bin/*")):
        time.sleep(0.02)
    os.killpg(killed.pid, signal.SIGKILL)
    assert killed.wait() == -signal.SIGKILL

    results = [process.communicate(timeout=600) for process in (start(), start())]
    version = (checkout / ".bazelversion").read_text().strip()
    assert all(out.startswith(f"bazel {version}") for out, _ in results), results
    assert sum("bazelw: installing Bazel" in errors for _, errors in results) == 1

    with bazel.workspace(checkout, checkout, variables=environment(cache)) as workspace:
        assert workspace.build("//examples/demo:wheel").is_file()
        assert "rules_python" in workspace.bazel("mod", "graph").stdout
