"""Both drivers from end to end, with real Bazel, in folders whose names have spaces."""

import os
import shlex
import sys
from contextlib import contextmanager

import pytest

from tests.drivers import miniatures
from tests.support import bazel, binaries, wheels
from tests.support.command import mlwheel
from tests.support.process import run


@contextmanager
def driving(root, folder):
    """Runs mlwheel in `folder`, with a Bazel that keeps its outputs under `root`."""
    bazelw = bazel.copy_checkout(root / "ours") / "bazelw"
    startup = [f"--output_base={root / 'output_base'}", "--nohome_rc", "--max_idle_secs=120"]
    env = bazel.inherited_environment()
    (root / "bazel").write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(bazelw)])} "$@"')
    (root / "bazel").chmod(0o755)
    tools = [f"--bazel_path={root / 'bazel'}", *(f"--bazel_startup_options={o}" for o in startup)]
    try:
        yield lambda *arguments, cwd=folder, **options: mlwheel(
            *arguments, *tools, cwd=cwd, env=env, **options
        )
    finally:
        run(root / "bazel", *startup, "clean", "--expunge", cwd=folder, env=env, check=False)


def miniature(tmp_path_factory, project):
    root = tmp_path_factory.mktemp("miniature")
    return root, miniatures.write(root / "the checkout", project, os.path.realpath(sys.executable))


def names(folder):
    return sorted("-".join(path.name.split("-")[:2]) for path in folder.iterdir())


def answer(wheel, folder, library=None):
    """Installs the wheel and calls it. It says 43 if it can open the library."""
    environment = wheels.Environment(folder / "venv").install(wheel)
    if library:
        binaries.library(environment.site_packages / library)
    return environment.evaluate(f"import {wheel.name.partition('-')[0]} as m", "m.answer()")


class TestClassicJax:
    @pytest.fixture(scope="class")
    def jax(self, tmp_path_factory):
        root, folder = miniature(tmp_path_factory, miniatures.CLASSIC_JAX)
        with driving(root, folder) as drive:
            yield (
                folder,
                lambda *flags, **options: drive(
                    "jax", "build", "--use_clang=false", *flags, **options
                ),
                drive,
            )

    def test_the_old_rule_finishes_only_what_it_made(self, jax, tmp_path):
        folder, build, _ = jax
        stale = wheels.make_wheel(folder / "my dist", "jaxlib", "0.9", {"a.so": b"\x7fELF"})
        content = stale.read_bytes()
        build("--wheels=jaxlib,cuda-pjrt", "--output_path=my dist")
        assert names(stale.parent) == ["jax_cuda12_pjrt-1.0", "jaxlib-0.9", "jaxlib-1.0"]
        assert stale.read_bytes() == content
        (pjrt,) = stale.parent.glob("*pjrt*")
        assert answer(pjrt, tmp_path, "nvidia/cusolver/lib/libcusolver.so.99") == 43

    def test_the_new_rule_takes_no_stale_wheel_from_bazel_bin(self, jax, tmp_path):
        folder, build, _ = jax
        for suffix in ("+old", "+new"):
            flags = [f"--bazel_options=--repo_env=ML_WHEEL_VERSION_SUFFIX={suffix}"]
            build("--use_new_wheel_build_rule", *flags, f"--output_path={tmp_path / suffix}")
        assert len(list(folder.glob("bazel-bin/jaxlib/tools/dist/*.whl"))) == 2
        (wheel,) = (tmp_path / "+new").iterdir()
        assert wheel.name.startswith("jaxlib-1.0+new-")
        assert answer(wheel, tmp_path) == 42

    def test_the_repair_and_the_audit_can_be_turned_off(self, jax, tmp_path):
        result = jax[1]("--no_repair", f"--output_path={tmp_path}/a", check=False)
        assert result.returncode == 1
        assert "error [search-path] jaxlib/_core.so" in result.stdout
        assert (names(tmp_path / "a"), names(tmp_path / "a/rejected")) == (
            ["rejected"],
            ["jaxlib-1.0"],
        )
        jax[1]("--no_repair", "--no_audit", f"--output_path={tmp_path}/b")
        (wheel,) = (tmp_path / "b").iterdir()
        assert binaries.build_paths(wheels.unpack(wheel, tmp_path / "c") / "jaxlib/_core.so")

    def test_a_failing_build(self, jax, tmp_path):
        result = jax[1]("--bazel_options=--copt=-DBROKEN", f"--output_path={tmp_path}", check=False)
        assert result.returncode == 1
        assert "the build is broken" in result.stderr
        assert not list(tmp_path.iterdir())

    def test_bazel_reads_any_option_back_from_the_bazelrc(self, jax):
        folder, build, drive = jax
        option = "--define=a=b \"c\" 'd' \\e #f"
        build("--configure_only", f"--bazel_options={option}")
        result = drive("jax", "requirements_update", "--bazel_options=--announce_rc")
        assert f" {option}\n" in result.stderr
        assert (folder / "build/lock.txt").read_text() == "updated\n"


def test_today_s_jax(tmp_path_factory, tmp_path):
    root, folder = miniature(tmp_path_factory, miniatures.CURRENT_JAX)
    with driving(root, folder) as drive:
        drive("jax", "build", "--wheels=jaxlib,cuda-plugin", "--cuda_version=13.0.0")
        drive("jax", "build", "--editable", "--output_path=trees")
    assert names(folder / "dist") == ["jax_cuda13_plugin-2.0", "jaxlib-2.0"]
    assert answer(*folder.glob("dist/*plugin*"), tmp_path, "nvidia/nccl/lib/libnccl.so.99") == 43
    code = "import jaxlib; print(jaxlib.answer())"
    assert (
        run(sys.executable, "-B", "-c", code, cwd=folder / "trees/jaxlib", env={}).stdout == "42\n"
    )


class TestTensorFlow:
    @pytest.fixture(scope="class")
    def tensorflow(self, tmp_path_factory):
        root, origin = miniature(tmp_path_factory, miniatures.TENSORFLOW)
        run("git", "tag", "v2.21.0", cwd=bazel.commit(origin))
        commit = run("git", "rev-parse", "HEAD", cwd=origin).stdout.strip()
        clone = root / "a clone"
        sources = [f"--repository={origin.as_uri()}", "--ref=v2.21.0", f"--checkout={clone}"]
        with driving(root, clone) as drive:
            yield (
                clone,
                commit,
                lambda *flags, **options: drive(
                    "tensorflow", "build", *sources, *flags, cwd=root, **options
                ),
            )

    def test_a_wrong_commit_leaves_no_clone(self, tensorflow):
        clone, commit, build = tensorflow
        result = build("--commit=" + "0" * 40, check=False)
        assert result.returncode == 1
        assert f"v2.21.0 is at {commit}, and should be at 0000" in result.stderr
        assert not clone.exists()

    def test_a_cuda_wheel_finds_its_libraries(self, tensorflow, tmp_path):
        clone, commit, build = tensorflow
        result = build(f"--commit={commit}", "--cuda_compute_capabilities=sm_90", "--jobs=2")
        assert "GPU code in tensorflow/_core.so: sm_90" in result.stdout
        (wheel,) = (clone.parent / "dist").iterdir()
        assert wheel.name.startswith("tensorflow-2.21.0+selfbuild-")
        assert answer(wheel, tmp_path, "nvidia/cusolver/lib/libcusolver.so.99") == 43

    def test_a_gpu_that_was_asked_for_and_is_missing(self, tensorflow, tmp_path):
        flags = ["--cuda_compute_capabilities=sm_90,sm_100", f"--output_path={tmp_path}"]
        result = tensorflow[2](*flags, check=False)
        assert result.returncode == 1
        assert "it has code for sm_90, and none for sm_100" in result.stdout
        assert names(tmp_path) == ["rejected"]

    def test_a_cpu_wheel_by_gcc_under_another_name(self, tensorflow, tmp_path):
        clone, _, build = tensorflow
        (clone / ".tf_configure.bazelrc").write_text("# Mine.")
        flags = ["--cpu_only", "--compiler=gcc", "--wheel_name=tensorflow_cpu", "--version_suffix="]
        build(*flags, f"--output_path={tmp_path}/out")
        assert names(tmp_path / "out") == ["tensorflow_cpu-2.21.0"]
        assert answer(*tmp_path.glob("out/*"), tmp_path) == 42
        assert (clone / ".tf_configure.bazelrc.old").read_text() == "# Mine."
