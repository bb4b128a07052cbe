"""Published wheels for Windows and macOS, and the same bundling by delvewheel and repairwheel."""

import os
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from tests.audit.auditing import passes, report
from tests.support import runfiles, wheels
from tests.support.command import rewritten
from tests.support.process import run
from tests.systems.making import (
    MACOS,
    TWICE,
    WINDOWS,
    Tree,
    assert_signed,
    imported,
    load_commands,
    module,
)

PIP = [sys.executable, "-B", wheels.TOOLS / "pip", "--no-cache-dir"]
LINES = runfiles.file("list").read_text().splitlines()[1:]
CASES = [(line, platform) for line in LINES for platform in ("win_amd64", "macosx_14_0_arm64")]
CASES += [("pywin32==312", "win_amd64")]
CASES += [(line, "macosx_14_0_x86_64") for line in LINES if line.startswith(("numpy", "pillow"))]


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory(dir=os.environ["TEST_TMPDIR"]) as name:
        yield Path(name)


def errors(wheel):
    return [finding for finding in report(wheel)["findings"] if finding["severity"] == "error"]


def crcs(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {one.filename: one.CRC for one in archive.infolist() if not one.is_dir()}


@pytest.mark.parametrize(("requirement", "platform"), CASES)
def test_no_false_error_and_whole_after_a_repair(folder, requirement, platform):
    target = ["--no-deps", "--only-binary=:all:", "--python-version=3.12", f"--platform={platform}"]
    run(*PIP, "download", *target, "--dest", folder / "in", requirement)
    (wheel,) = (folder / "in").iterdir()
    if found := errors(wheel):
        # jaxlib is published with Bazel's run paths, as for Linux.
        assert wheel.name.startswith("jaxlib")
        site = wheels.unpack(wheel, folder / "before")
        for finding in found:
            assert "_solib_" in finding["about"] or "bazel-out" in finding["about"]
            assert any(
                finding["about"] in texts
                for texts in load_commands(site / finding["file"]).values()
            )

    # The option gives each Mach-O file that uses @rpath an edit.
    after = rewritten("repair", wheel, folder / "out", "--bundle", "--add-runpath=x")
    wheels.validate(after)
    assert errors(after) == []
    old, new = crcs(wheel), crcs(after)
    assert old.keys() == new.keys()
    with zipfile.ZipFile(after) as archive:
        for name in (name for name in old if old[name] != new[name] and ".dist-info/" not in name):
            path = Path(archive.extract(name, folder / "after"))
            if platform == "win_amd64":
                assert name.endswith("/__init__.py")
                compile(path.read_bytes(), name, "exec")
            else:
                assert "arm64" in assert_signed(path, folder) or "x86_64" in platform


@pytest.fixture(scope="module")
def peers(tmp_path_factory):
    environment = wheels.Environment(tmp_path_factory.mktemp("peers"))
    run(*PIP, "--python", environment.python, "install", "delvewheel==1.13.2", "repairwheel==0.8.0")
    return environment.folder / "bin"


def test_delvewheel_bundles_the_same_dlls(peers, folder):
    tree, outside = Tree(folder), folder / "outside"
    tree.write("demo/__init__.py")
    tree.pyd("demo/_core.pyd", "twice.dll", function="twice")
    tree.dll("../outside/twice.dll", TWICE, {"answer.dll": "answer"})
    tree.dll("../outside/answer.dll")
    wheel = tree.wheel(WINDOWS)
    run(peers / "delvewheel", "repair", wheel, "--add-path", outside, "-w", folder / "theirs")
    rewritten("repair", wheel, folder / "ours", "--bundle", "--library-path", outside)

    def graph(name):
        assert passes(report(folder / name / wheel.name))
        site = wheels.unpack(folder / name / wheel.name, folder / name)
        files = [*site.glob("demo.libs/*.dll"), *site.glob("demo/*.pyd")]
        return {p.name.split("-")[0]: [n.split("-")[0] for n in imported(p)] for p in files}

    assert graph("ours") == graph("theirs")


def test_repairwheel_writes_the_same_paths(peers, folder):
    tree, outside = Tree(folder), folder / "outside"
    tree.write("demo/__init__.py")
    answer = tree.dylib("../outside/libanswer.dylib", own=f"{outside}/libanswer.dylib")
    twice = tree.dylib("../outside/libtwice.dylib", TWICE, answer, own=f"{outside}/libtwice.dylib")
    tree.dylib("demo/_core.so", module(function="twice"), twice)
    wheel = tree.wheel(MACOS)
    run(peers / "repairwheel", wheel, "-l", outside, "-o", folder / "theirs")
    rewritten("repair", wheel, folder / "ours", "--bundle")

    def graph(name):
        assert passes(report(folder / name / wheel.name))
        site = wheels.unpack(folder / name / wheel.name, folder / name)
        files = [*site.glob("demo/.dylibs/*"), *site.glob("demo/*.so")]
        return {p.name: load_commands(p)["LC_LOAD_DYLIB"] for p in files}

    assert graph("ours") == graph("theirs")
