"""GPU builds get what JAX's CI passes, and nothing that rules_ml_toolchain refuses."""

import shlex

import pytest

from tests.drivers.stand_ins import build

TODAY = {".bazelrc": "common:cuda12 -s\ncommon:clang_local -s"}
ROCM_BAZELRC = "build/rocm/rocm.bazelrc"
WITH_ROCM = TODAY | {ROCM_BAZELRC: "common:rocm -s"}
CUDA_BUILDS = [["tensorflow"], ["jax", "--wheels=cuda-pjrt"]]
TOOLCHAIN = "@local_config_cuda//crosstool:toolchain"


def command(root, *flags, files=TODAY):
    result = build(root, *flags, "--dry_run", files=files)
    assert result.returncode == 0, result.stderr
    return shlex.split(result.stdout)[1:]


@pytest.mark.parametrize(
    ("files", "flags", "startup"),
    [
        (WITH_ROCM, [], [f"--bazelrc={ROCM_BAZELRC}"]),
        (WITH_ROCM, ["--bazelrc=mine"], [f"--bazelrc={ROCM_BAZELRC}", "--bazelrc=mine"]),
        (WITH_ROCM, [f"--bazelrc=./{ROCM_BAZELRC}"], [f"--bazelrc=./{ROCM_BAZELRC}"]),
        (TODAY, [], []),
    ],
)
def test_rocm_s_bazelrc_is_passed_once_where_it_exists(tmp_path, files, flags, startup):
    flags = [f"--bazel_startup_options={flag}" for flag in flags]
    words = command(tmp_path, "jax", "--wheels=rocm-pjrt", *flags, files=files)
    assert words[: words.index("build")] == startup


def test_rocm_s_bazelrc_is_for_rocm_alone_and_its_configs_are_known(tmp_path):
    assert command(tmp_path, "jax", files=WITH_ROCM)[0] == "build"
    log = build(tmp_path, "jax", "--wheels=rocm-pjrt", "--dry_run", files=WITH_ROCM).stderr
    assert "has no config avx_posix, mkl_open_source_only\n" in log


@pytest.mark.parametrize("wheel", ["rocm-plugin", "rocm-pjrt", "oneapi-plugin", "oneapi-pjrt"])
def test_editable_targets(tmp_path, wheel):
    target = command(tmp_path, "jax", f"--wheels={wheel}", "--editable")[-1]
    assert target == f"//jaxlib/tools:jax_{wheel.replace('-', '_')}_wheel_editable"


def test_mosaic_has_no_editable_target(tmp_path):
    result = build(tmp_path, "jax", "--wheels=mosaic-gpu-cuda", "--editable", files=TODAY)
    assert "no editable target for mosaic-gpu-cuda" in result.stderr


@pytest.mark.parametrize(
    ("compiler", "cause"), [("gcc", "needs clang, and gcc is gcc"), ("clang", "is clang 13")]
)
def test_a_compiler_that_cannot_build_cuda_is_refused_before_the_clone(tmp_path, compiler, cause):
    flags = [f"--compiler={compiler}", "--ref=v1", f"--repository={tmp_path}", "--dry_run"]
    result = build(tmp_path, "tensorflow", *flags, CLANG_MAJOR="13")
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr
    assert build(tmp_path, "tensorflow", *flags, "--cpu_only", CLANG_MAJOR="13").returncode == 0


@pytest.mark.parametrize(
    ("flags", "is_passed"),
    [
        (["--compiler=clang"], True),
        (["--compiler=clang", "--build_cuda_with_clang"], True),
        (["--compiler=clang", "--cpu_only"], False),
        ([], False),
    ],
)
def test_a_local_clang_gets_the_cuda_toolchain(tmp_path, flags, is_passed):
    words = [word for word in command(tmp_path, "tensorflow", *flags) if "crosstool" in word]
    both = [f"--crosstool_top={TOOLCHAIN}", f"--host_crosstool_top={TOOLCHAIN}"]
    assert words == (both if is_passed else [])


@pytest.mark.parametrize("project", CUDA_BUILDS)
@pytest.mark.parametrize(
    ("flag", "values"),
    [
        ("cuda_compute_capabilities", "sm_100f compute_120f 10.0f SM_90 90 sm_9 sm_٩٠"),
        ("cuda_version", "12 12.8 13.0 12.8.93.1 11.8.0 12.08.1"),
        ("cudnn_version", "9 9.8 8.9 9.8.0.87"),
    ],
)
def test_forms_that_the_toolchain_refuses(tmp_path, project, flag, values):
    for value in values.split():
        flags = ["--cuda_compute_capabilities=sm_80", f"--{flag}={value}", "--dry_run"]
        result = build(tmp_path, *project, *flags, files=TODAY)
        (line,) = result.stderr.splitlines()
        assert (bool(result.returncode), result.stdout) == (True, "")
        assert value in line


def test_a_short_nccl_version(tmp_path):
    result = build(tmp_path, *CUDA_BUILDS[1], "--nccl_version=2.27", files=TODAY)
    assert "the hermetic NCCL has no release 2.27. Name one in full" in result.stderr


@pytest.mark.parametrize(
    ("cuda", "cudnn", "capabilities", "option"),
    [
        ("11.8", "8.9.7.29", "7.5,9.0a", ""),
        ("13.3.0", "9.22.0", "sm_100a,compute_120,8.6", ""),
        ("12.8", "8.9.6", "sm_90", "--repo_env=LOCAL_CUDA_PATH=/cuda"),
        ("12.8.1", "9", "sm_90", "--repo_env LOCAL_CUDNN_PATH=/cudnn"),
    ],
)
def test_forms_that_it_takes(tmp_path, cuda, cudnn, capabilities, option):
    flags = [f"--cuda_version={cuda}", f"--cudnn_version={cudnn}", f"--bazel_options={option}"]
    words = command(tmp_path, "tensorflow", *flags, f"--cuda_compute_capabilities={capabilities}")
    assert {
        f"--repo_env=HERMETIC_CUDA_VERSION={cuda}",
        f"--repo_env=HERMETIC_CUDNN_VERSION={cudnn}",
        f"--repo_env=HERMETIC_CUDA_COMPUTE_CAPABILITIES={capabilities}",
    } <= set(words)
