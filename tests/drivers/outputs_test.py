"""The drivers' output folder, and what they print about a wheel."""

import shutil

import pytest

from tests.drivers.stand_ins import build
from tests.support import binaries, wheels
from tests.support.command import UNPRIVILEGED


@pytest.fixture
def wheel(tmp_path):
    (tmp_path / "checkout").mkdir()
    (tmp_path / "checkout/bazel-bin").symlink_to(tmp_path / "rejected")
    return wheels.make_wheel(tmp_path / "rejected", "tensorflow", "1", {"a.py": ""})


def finish(wheel, folder, **options):
    """Builds with a Bazel that answers each query with the wheel."""
    flags = ["--cpu_only", f"--output_path={folder}"]
    code = f"sys.argv[1] == 'build' or print({str(wheel)!r})"
    return build(wheel.parent.parent, "tensorflow", *flags, BAZEL_CODE=code, **options)


@pytest.mark.parametrize("folder", ["bazel-bin", "bazel-bin/new/..", "new/../bazel-bin", ".."])
def test_bazel_s_own_wheel_is_not_replaced(wheel, tmp_path, folder):
    content = wheel.read_bytes()
    result = finish(wheel, folder)
    assert result.returncode == 1
    assert f"{wheel}: the output would replace this file of Bazel's" in result.stderr
    assert [path.read_bytes() for path in wheel.parent.iterdir()] == [content]
    assert not (tmp_path / "checkout/new").exists()


@pytest.mark.parametrize(("part", "status"), [("pjrt", 0), ("plugin", 1)])
def test_only_a_pjrt_wheel_may_leave_its_requirements_to_another(tmp_path, part, status):
    cudart = binaries.library(tmp_path / "libcudart.so.12")
    files = {"p/liba.so": binaries.library(tmp_path / "liba.so", "", cudart)}
    wheel = wheels.make_wheel(tmp_path / "made", "gpu", "1", files, tag="py3-none-linux_x86_64")
    code = f"sys.argv[1] == 'build' or print({str(wheel)!r})"
    flags = [f"--wheels=cuda-{part}", "--use_new_wheel_build_rule"]
    result = build(tmp_path, "jax", *flags, BAZEL_CODE=code)
    assert result.returncode == status, result.stderr
    assert ("error [sibling-requirement]" in result.stdout) == bool(status)


def test_a_failed_build_leaves_no_folder(tmp_path):
    assert build(tmp_path, "jax", "--output_path=a/b", BAZEL_CODE="sys.exit(1)").returncode == 1
    assert not (tmp_path / "checkout/a").exists()


@pytest.mark.parametrize("folder", ["new/..", "../outer"])
def test_an_editable_tree_does_not_replace_the_sources(tmp_path, folder):
    (tmp_path / "outer").mkdir()
    (tmp_path / "outer/jaxlib").symlink_to(tmp_path / "checkout")
    result = build(tmp_path, "jax", "--editable", f"--output_path={folder}")
    assert "an editable tree would replace the sources" in result.stderr
    assert [path.name for path in (tmp_path / "checkout").iterdir()] == ["WORKSPACE"]


def test_a_read_only_folder_is_named(wheel, tmp_path):
    (tmp_path / "locked").mkdir(0o555)
    prefix = [shutil.which(word) or word for word in UNPRIVILEGED]
    (line,) = finish(wheel, tmp_path / "locked", prefix=prefix).stderr.splitlines()
    assert f"cannot write to {tmp_path / 'locked'} (Permission denied)" in line


def test_a_wheel_s_name_is_escaped_in_the_log(wheel):
    wheel = wheel.rename(wheel.with_name("tensorflow-\x1b[2J\u202e-py3-none-any.whl"))
    result = finish(wheel, "out\x1b")
    assert r"repairing tensorflow-\x1b[2J\u202e-py3" in result.stderr
    assert r"out\x1b/tensorflow-1-py3" in result.stdout
    assert (result.stdout + result.stderr).replace("\n", "").isprintable()
