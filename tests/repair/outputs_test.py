"""However the output folder is spelt, no input is replaced, and a refusal leaves nothing."""

import os

import pytest

from tests.support import binaries, wheels
from tests.support.command import UNPRIVILEGED, mlwheel, program, refusal

TAG = "py3-none-linux_x86_64"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return binaries.library(tmp_path_factory.mktemp("c") / "liba.so", "", "-Wl,-rpath,_solib_k8")


@pytest.fixture
def wheel(tmp_path, library):
    return wheels.make_wheel(tmp_path / "d", "demo", "1.0", {"p/liba.so": library}, tag=TAG)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("command", ["retag", "repair"])
@pytest.mark.parametrize(
    "folder",
    ["d/new/..", "a/b/../../d", "new/../link", "link/new/..", "dangling", "hard", "soft", "d/."],
)
def test_any_way_to_the_input(wheel, tmp_path, command, folder):
    (tmp_path / "link").symlink_to("d")
    (tmp_path / "dangling").symlink_to("d/new/..")
    for name, link in {"hard": os.link, "soft": os.symlink}.items():
        (tmp_path / name).mkdir()
        link(wheel, tmp_path / name / wheel.name)
    before = snapshot(tmp_path)
    for source in (wheel, f"soft/{wheel.name}"):
        line = refusal(command, source, "-o", folder, cwd=tmp_path)
        assert f"{source}: the output would replace this input" in line
    assert snapshot(tmp_path) == before


def test_the_output_of_one_input_is_another(wheel, tmp_path):
    other = wheels.make_wheel(tmp_path / "e", "other", "1", {})
    (tmp_path / "d/other-1-7-py3-none-any.whl").hardlink_to(wheel)
    before = snapshot(tmp_path)
    line = refusal("retag", other, wheel, "-o", tmp_path / "d/new/..", "--build-tag=7")
    assert f"{wheel}: the output would replace this input" in line
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("folder", ["new/../out", "dangling"])
def test_only_the_folder_that_is_meant_is_made(wheel, tmp_path, folder):
    (tmp_path / "dangling").symlink_to("out")
    mlwheel("retag", wheel, "-o", folder, cwd=tmp_path)
    wheels.validate(tmp_path / "out" / wheel.name)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["d", "dangling", "out"]


def test_a_late_refusal_takes_its_folders_back(wheel, tmp_path):
    (tmp_path / "mine").mkdir()
    before = snapshot(tmp_path)
    assert "matches 'q/*'" in refusal("repair", wheel, "-o", tmp_path / "mine/a/b", "--only=q/*")
    assert snapshot(tmp_path) == before


def test_dist_keeps_a_wheel_that_is_in_its_folder(wheel, tmp_path):
    state = wheel.stat()
    assert program("dist", [wheel], tmp_path / "d/new/..").stdout.startswith("kept ")
    assert (wheel.stat().st_ino, wheel.stat().st_mtime_ns) == (state.st_ino, state.st_mtime_ns)
    assert not (tmp_path / "d/new").exists()


def test_an_editable_tree_does_not_replace_its_wheel(tmp_path):
    wheel = wheels.make_wheel(tmp_path, "p", "1", {"p-1-py3-none-any.whl": "inner"})
    before = snapshot(tmp_path)
    result = program("editable", [wheel], tmp_path / "new/..", check=False)
    assert result.stderr.startswith(f"error: {wheel}: this command did not write it")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("writer", ["retag", "repair", "dist", "editable"])
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("locked", "cannot write to the folder {}: Permission denied"),
        ("locked/a/b", "cannot write to the folder {}: Permission denied"),
        ("file", "{}: it is a file, and must be a folder"),
        ("file/a", "cannot write to the folder {}: Not a directory"),
        ("loop/a", "cannot write to the folder {}: Too many levels of symbolic links"),
    ],
)
def test_a_folder_that_cannot_be_written_is_named(wheel, tmp_path, writer, name, cause):
    (tmp_path / "locked").mkdir(0o555)
    (tmp_path / "file").touch()
    (tmp_path / "loop").symlink_to("loop")
    folder, options = tmp_path / name, {"prefix": UNPRIVILEGED, "check": False}
    if writer in ("retag", "repair"):
        result = mlwheel(writer, wheel, "-o", folder, **options)
    else:
        result = program(writer, [wheel], folder, **options)
    assert result.returncode == 1
    assert result.stderr.removeprefix("mlwheel: ") == f"error: {cause.format(folder)}\n"


def test_a_temporary_folder_that_cannot_be_written_is_not_needed(wheel, tmp_path):
    (tmp_path / "locked").mkdir(0o555)
    options = {"prefix": UNPRIVILEGED, "env": {"TMPDIR": str(tmp_path / "locked")}}
    mlwheel("repair", wheel, "-o", tmp_path / "out", **options)
    printed = mlwheel("diff", wheel, tmp_path / "out" / wheel.name, **options).stdout
    assert "PATH _solib_k8" in printed
