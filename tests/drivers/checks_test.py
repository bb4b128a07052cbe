"""What the drivers refuse before Bazel starts, and how they run it."""

import re
import shlex
import signal
import subprocess
import sys

import pytest

from tests.drivers import stand_ins
from tests.support.command import COMMAND, ENVIRONMENT, mlwheel


@pytest.fixture
def programs(tmp_path):
    return stand_ins.write_programs(tmp_path / "bin")


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "checkout").mkdir()
    (tmp_path / "checkout/WORKSPACE").touch()
    return tmp_path / "checkout"


@pytest.fixture
def drive(programs, checkout):
    def drive(project, *flags, **variables):
        env = {"PATH": str(programs), **variables}
        return mlwheel(project, "build", *flags, cwd=checkout, env=env, check=False)

    return drive


@pytest.mark.parametrize(
    ("project", "flags", "status", "cause"),
    [
        ("jax", "--wheels=jaxlib,cuda-plugn", 1, "--wheels has 'cuda-plugn', which is none of"),
        ("jax", "--wheels=jax", 1, "It needs --use_new_wheel_build_rule"),
        ("jax", "--wheels=cuda-pjrt,rocm-pjrt", 1, "CUDA and ROCm cannot be built together"),
        (
            "jax",
            "--bazel_options=--repo_env=HERMETIC_PYTHON_VERSION=3.9",
            1,
            "use --python_version",
        ),
        (
            "jax",
            "--wheels=cuda-pjrt --cuda_major_version=13 --cuda_compute_capabilities=sm_70",
            1,
            "CUDA 13 no longer compiles for sm_70",
        ),
        ("jax", "--nccl_version=2", 1, "too old for --nccl_version"),
        ("jax", "--target_cpu=riscv", 2, "invalid choice: 'riscv'"),
        ("jax", "--cuda_compute_capabilities=sm80", 2, "'sm80' is not a compute capability"),
        ("jax", "--rocm_amdgpu_targets=942", 2, "'942' is not an AMD GPU"),
        ("tensorflow", "--cuda_compute_capabilities=8,6", 2, "'8' is not a compute capability"),
        ("tensorflow", "--cuda_version=12.5.1", 1, "CUDA 12.5.1 cannot compile for sm_120"),
        (
            "tensorflow",
            "--cuda_version=13.0 --cuda-compute-capabilities=6.0",
            1,
            "no longer compiles",
        ),
        ("tensorflow", "--bazel_options=--config=rocm", 1, "CUDA and ROCm cannot be built"),
        ("tensorflow", "--bazel_options=--config --bazel_options=rocm", 1, "Drop --config=rocm"),
        ("jax", "--wheels=cuda-pjrt --bazel_options=--config=rocm", 1, "Drop --config=rocm"),
        ("tensorflow", "--compiler=gcc --build_cuda_with_clang", 1, "needs clang, and gcc is gcc"),
        ("tensorflow", "--version_suffix=+a+b", 2, "is not a version suffix"),
        ("tensorflow", "--ram_share=80", 2, "is not a share above 0 and up to 1"),
    ],
)
def test_bad_options_are_refused_also_in_a_dry_run(drive, programs, project, flags, status, cause):
    for mode in ([], ["--dry_run"]):
        result = drive(project, *flags.split(), *mode)
        assert (result.returncode, result.stdout) == (status, "")
        assert cause in result.stderr.splitlines()[-1]
    assert not stand_ins.calls(programs)


@pytest.mark.parametrize("project", ["jax", "tensorflow"])
@pytest.mark.parametrize(
    ("spoil", "flags", "cause"),
    [
        (lambda programs, _: (programs / "clang").unlink(), [], "clang is not on PATH"),
        (lambda programs, _: (programs / "clang").write_text("x"), [], "does not run as clang"),
        (lambda programs, _: (programs / "bazel").unlink(), [], "Bazel is not on PATH"),
        (lambda _, folder: (folder / ".bazelversion").write_text("8.1.0\r\n"), [], "needs 8.1.0"),
        (lambda _, folder: (folder / "WORKSPACE").unlink(), [], "it has no Bazel workspace"),
        (lambda *_: None, ["--output_path=WORKSPACE/dist"], "cannot write to"),
    ],
)
def test_a_fault_of_the_machine_stops_a_build_and_only_warns_in_a_dry_run(
    drive, programs, checkout, project, spoil, flags, cause
):
    spoil(programs, checkout)
    result = drive(project, *flags)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, stand_ins.calls(programs)) == (1, [])
    assert cause in line
    assert not list(checkout.glob(".*bazelrc"))
    result = drive(project, *flags, "--dry_run")
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 1)
    assert re.search(f"WARNING - .*{cause}", result.stderr)


def test_tensorflow_s_command(drive, programs, checkout):
    flags = ["--python_version=3.12", "--jobs=48", "--bazel_options=--config=nogcp", "--dry_run"]
    assert shlex.split(drive("tensorflow", *flags).stdout) == [
        *(f"{programs}/bazel", "build"),
        *("--repo_env=USE_PYWRAP_RULES=1", "--repo_env=WHEEL_NAME=tensorflow"),
        *("--repo_env=TF_PYTHON_VERSION=3.12", "--repo_env=HERMETIC_PYTHON_VERSION=3.12"),
        *("--repo_env=ML_WHEEL_TYPE=release", "--repo_env=ML_WHEEL_VERSION_SUFFIX=+selfbuild"),
        *("--config=cuda_nvcc", "--config=cuda_wheel", "--config=opt", "-c", "opt"),
        *("--repo_env=HERMETIC_CUDA_VERSION=12.8.1", "--repo_env=HERMETIC_CUDNN_VERSION=9.8.0"),
        "--repo_env=HERMETIC_CUDA_COMPUTE_CAPABILITIES=sm_120,compute_120",
        *(
            "--jobs=48",
            "--local_ram_resources=HOST_RAM*0.8",
            "--verbose_failures",
            "--config=nogcp",
        ),
        "//tensorflow/tools/pip_package:wheel",
    ]
    assert [path.name for path in checkout.iterdir()] == ["WORKSPACE"]


def test_a_checkout_with_its_own_clang_needs_none(drive, programs, checkout):
    (checkout / ".bazelrc").write_text("common:clang_local -s")
    assert "--config=clang_local" in drive("tensorflow", "--compiler=clang", "--dry_run").stdout
    (programs / "clang").unlink()
    result = drive("tensorflow", "--cpu_only", "--dry_run")
    assert not re.search("WARNING|clang|cuda", result.stdout + result.stderr.partition("hold:")[2])


def test_output_is_streamed_with_timestamps_and_a_failure_is_passed_on(drive):
    code = "print('out', flush=True); sys.exit('err')"
    result = drive(
        "jax", "--wheels=jaxlib,cuda-pjrt", "--detailed_timestamped_log", BAZEL_CODE=code
    )
    assert result.returncode == 1
    assert re.search(
        r"\d:\d\d,\d+ - INFO - out\n.* - INFO - err\nmlwheel: error: .* status 1\n$", result.stderr
    )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_reaches_bazel_and_waits_for_it(programs, checkout, stop):
    code = f"import signal; signal.signal({int(stop)}, lambda *_: sys.exit('stopping')); "
    env = ENVIRONMENT | {
        "PATH": str(programs),
        "BAZEL_CODE": code + "print(1, flush=True); signal.pause()",
    }
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "jax", "build"], cwd=checkout, env=env, **pipes) as process:
        assert process.stdout.readline() == "1\n"
        process.send_signal(stop)
        printed = process.stderr.read()
    assert process.returncode == 128 + stop
    assert "stopping" in printed
    assert "Traceback" not in printed


def test_an_empty_python_version_means_the_default(drive):
    printed = drive("tensorflow", "--dry_run", "--python_version=").stdout
    assert f"--repo_env=HERMETIC_PYTHON_VERSION=3.{sys.version_info.minor} " in printed


def test_credentials_stay_out_of_the_log(drive):
    option = "--bazel_options=--repo_env=PIP_INDEX_URL=https://me:secret@example.com/simple"
    printed = drive("jax", option, "--verbose", BAZEL_CODE="sys.exit(1)").stderr
    assert "https://****@example.com" in printed
    assert "secret" not in printed


def test_tensorflow_gets_its_name_and_suffix_as_setuptools_will_spell_them(drive):
    flags = ["--wheel_name=TF-nightly", "--version_suffix=rc1+My-Build", "--dry_run"]
    assert re.search("NAME=tf_nightly .*SUFFIX=rc1[+]my.build ", drive("tensorflow", *flags).stdout)


@pytest.mark.parametrize("project", ["jax", "tensorflow"])
def test_a_config_that_the_checkout_lacks_is_named(drive, checkout, project):
    (checkout / ".bazelrc").write_text("build:other -s")
    printed = drive(project, "--bazel_options=--config=other --config=typo", "--dry_run").stderr
    (names,) = re.findall("WARNING - .* has no config (.*)", printed)
    assert {"typo", "other", "opt"}.intersection(names.split(", ")) == {"typo"}


def test_the_queries_leave_the_build_s_records_alone(drive, programs):
    options = "--bazel_options=--profile p.gz --build_event_json_file=e --config=x"
    drive("tensorflow", options)
    build, *queries = stand_ins.calls(programs)
    assert build[-5:-1] == ["--profile", "p.gz", "--build_event_json_file=e", "--config=x"]
    assert [query[0] for query in queries] == ["info", "cquery"]
    for query in queries:
        assert query[query.index("--verbose_failures") + 1] == "--config=x"


def test_a_wheel_that_cannot_be_finished_does_not_stay_among_the_good(drive, checkout):
    result = drive("jax", BAZEL_CODE="open('dist/jaxlib-1-py3-none-any.whl', 'w').write('x')")
    assert result.returncode == 1
    assert [path.parent.name for path in checkout.rglob("*.whl")] == ["rejected"]
