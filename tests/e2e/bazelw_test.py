"""How bazelw chooses a Bazel, and its download from a server on loopback."""

import hashlib
import re
import resource
import signal
import subprocess
import sys
import threading

import pytest

from tests.support import bazel, server
from tests.support.process import run

CPUS = ["x86_64", "arm64"]
FAKE_BAZEL = b'#!/bin/sh\nprintf "[%s]" "$0" "$@"\nexit 3\n'


class StallingHandler(server.Handler):
    """Sends half of a file, and the rest when the test allows."""

    def copyfile(self, source, destination):
        content = source.read()
        destination.write(content[:10])
        self.server.reached.set()
        self.server.resume.wait(30)
        destination.write(content[10:])


class Machine:
    """Has no conda and no Bazelisk, so bazelw downloads."""

    def __init__(self, root, mirror):
        self.checkout = bazel.copy_checkout(root / "checkout")
        self.mirror, self.cache, self.bin = mirror, root / "cache", root / "bin"
        self.bin.mkdir()
        self.environment = {
            "BAZELISK_BASE_URL": f"http://{mirror.address}",
            "BAZELW_CACHE": str(self.cache),
            "PATH": str(self.bin),
        }
        self.pins = self.checkout / "tools/mlwheel/frontends/launcher/pins.toml"
        version = (self.checkout / ".bazelversion").read_text().strip()
        self.digest = hashlib.sha256(FAKE_BAZEL).hexdigest()
        self.pins.write_text(re.sub("[0-9a-f]{64}", self.digest, self.pins.read_text()))
        self.releases = [root / f"mirror/{version}/bazel-{version}-linux-{cpu}" for cpu in CPUS]
        for release in self.releases:
            executable(release, FAKE_BAZEL)

    def run(self, *arguments, script=None, cwd=None, **variables):
        script = script or self.checkout / "bazelw"
        options = {"cwd": cwd or self.checkout, "env": self.environment | variables}
        return run(sys.executable, script, *arguments, check=False, **options)

    def start(self, **options):
        command = [sys.executable, self.checkout / "bazelw", "info"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=self.environment, text=True, **pipes, **options)


def executable(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o755)
    return path


@pytest.fixture
def machine(tmp_path):
    with server.serve(tmp_path / "mirror", handler=StallingHandler) as mirror:
        mirror.reached, mirror.resume = threading.Event(), threading.Event()
        mirror.resume.set()
        yield Machine(tmp_path, mirror)


def test_the_variable_comes_first_and_then_bazelisk(machine, tmp_path):
    own = executable(tmp_path / "own", FAKE_BAZEL)
    bazelisk = executable(machine.bin / "bazelisk", FAKE_BAZEL)
    result = machine.run("build", "a b", "", BAZEL=str(own))
    assert (result.stdout, result.returncode) == (f"[{own}][build][a b][]", 3)
    assert machine.run("info").stdout == f"[{bazelisk}][info]"
    assert not machine.cache.exists()


def test_a_variable_that_names_nothing_is_explained(machine):
    result = machine.run("info", BAZEL="/absent")
    assert result.returncode == 1
    assert result.stderr.startswith("bazelw: BAZEL is '/absent', which is not an executable")


def test_it_downloads_once_also_through_a_symlink(machine):
    first = machine.run("info")
    assert "downloading bazel-" in first.stderr
    (machine.bin / "bazel").symlink_to(machine.checkout / "bazelw")
    second = machine.run("info", script=machine.bin / "bazel", BAZEL="bazel")
    assert (second.stdout, second.stderr) == (first.stdout, "")
    assert first.stdout.endswith("/bazel][info]")
    assert len(machine.mirror.requests) == 1


@pytest.mark.parametrize(
    "text", [b"8.7.0", b"8.x", b"\xef\xbb\xbf 8.7.0 \r\n# The same as XLA's.\r\n"]
)
def test_the_workspace_s_version_file_chooses_the_release(machine, tmp_path, text):
    for cpu in CPUS:
        executable(tmp_path / f"mirror/8.7.0/bazel-8.7.0-linux-{cpu}", FAKE_BAZEL)
    bazel.write_files(tmp_path / "project", {"MODULE.bazel": "", "sub/BUILD": ""})
    (tmp_path / "project/.bazelversion").write_bytes(text)
    assert "/bazel-8.7.0-" in machine.run("info", cwd=tmp_path / "project/sub").stdout
    overridden = machine.run("info", cwd=tmp_path / "project", USE_BAZEL_VERSION="7.7.1")
    assert "/bazel-7.7.1-" in overridden.stdout


@pytest.mark.parametrize("version", ["6.5.0", "latest", "8"])
def test_a_version_that_it_cannot_give_is_explained(machine, version):
    (line,) = machine.run("info", USE_BAZEL_VERSION=version).stderr.splitlines()
    assert line.startswith(f"bazelw: USE_BAZEL_VERSION asks for Bazel '{version}'. Name a release")


def test_a_wrong_hash_is_refused(machine):
    for release in machine.releases:
        release.write_bytes(b"something else")
    result = machine.run("info")
    assert result.returncode == 1
    assert machine.digest in result.stderr
    assert hashlib.sha256(b"something else").hexdigest() in result.stderr
    assert not list(machine.cache.rglob("bazel"))


def test_a_failed_download_is_explained(machine):
    for release in machine.releases:
        release.unlink()
    last = machine.run("info").stderr.splitlines()[-1]
    assert re.match("bazelw: could not download .*404.*Set BAZELISK_BASE_URL", last)


@pytest.mark.parametrize(
    ("password", "outcome"),
    [("hunter%2F2", "[info]"), ("hunter3", "Error 401"), ("hunter/2", "write / ? and # as %2F")],
)
def test_a_mirror_s_password_is_used_and_never_shown(machine, password, outcome):
    machine.mirror.login = b"me:hunter/2"
    result = machine.run("info", BAZELISK_BASE_URL=f"http://me:{password}@{machine.mirror.address}")
    assert outcome in result.stdout + result.stderr
    assert "hunter" not in result.stdout + result.stderr


def test_a_disk_that_fills_is_named_and_made_good(machine):
    full = machine.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)))
    assert f"cannot write in {machine.cache}: File too large. Make room" in full.communicate()[1]
    assert full.returncode == 1
    assert not list(machine.cache.glob("*/*"))
    assert machine.run("info").stdout.endswith("[info]")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_is_made_good(machine, stop):
    machine.mirror.resume.clear()
    process = machine.start()
    assert machine.mirror.reached.wait(30)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate(timeout=30)[1]
    machine.mirror.resume.set()
    assert machine.run("info").stdout.endswith("[info]")


def test_two_runs_at_once_share_one_download(machine):
    machine.mirror.resume.clear()
    first = machine.start()
    assert machine.mirror.reached.wait(30)
    second = machine.start()
    assert "waiting for another run" in second.stderr.readline()
    machine.mirror.resume.set()
    assert all(process.communicate()[0].endswith("[info]") for process in (first, second))
    assert len(machine.mirror.requests) == 1


def test_a_workspace_without_a_version_file_gets_this_repository_s(machine, tmp_path):
    bazel.write_files(tmp_path / "project", {"MODULE.bazel": ""})
    version = (machine.checkout / ".bazelversion").read_text().strip()
    assert f"/bazel-{version}-" in machine.run("info", cwd=tmp_path / "project").stdout
