"""The .tf_configure.bazelrc and the Bazel command for TensorFlow's wheel."""

from collections.abc import Iterator
from dataclasses import dataclass

from mlwheel.drivers import cuda
from mlwheel.drivers.plan import Compiler, Plan, Step, bazelrc_text, check_no_config
from mlwheel.errors import InputError

HEADER = "# Written by mlwheel tensorflow build.\n"

_TARGET = "//tensorflow/tools/pip_package:wheel"


@dataclass(frozen=True)
class Build:
    """The fields are named as the flags are."""

    python_version: str
    wheel_name: str
    version_suffix: str
    cpu_only: bool
    cuda_version: str
    cudnn_version: str
    cuda_compute_capabilities: str
    build_cuda_with_clang: bool
    jobs: int | None
    ram_share: float
    bazel_options: tuple[str, ...]


@dataclass(frozen=True)
class Facts:
    compiler: Compiler | None
    """None for the checkout's hermetic clang."""
    configs: frozenset[str]
    bazel_major: int


def check(options: Build) -> None:
    """What is wrong whatever the machine."""
    if not options.cpu_only:
        cuda.check_supported(options.cuda_compute_capabilities, options.cuda_version)
        check_no_config("rocm", options.bazel_options)


def build(options: Build, facts: Facts) -> Plan:
    check(options)
    is_cuda = not options.cpu_only
    step = Step(
        "build",
        tuple(_options(options, facts)),
        (_TARGET,),
        layout=cuda.layout(options.cuda_version.partition(".")[0]) if is_cuda else None,
        gpu_architectures=cuda.architectures(options.cuda_compute_capabilities) if is_cuda else (),
    )
    return Plan(HEADER + bazelrc_text(_configuration(options, facts)), (step,))


def _configuration(options: Build, facts: Facts) -> Iterator[tuple[str, str]]:
    """What ./configure would write for these answers, less its filters for tests."""
    for option in _python(options):
        yield "build", option
    if compiler := facts.compiler:
        variable = "CLANG_COMPILER_PATH" if options.cpu_only else "CLANG_CUDA_COMPILER_PATH"
        variable = variable if compiler.is_clang else "GCC_HOST_COMPILER_PATH"
        yield "build", f"--action_env={variable}={compiler.path}"
        yield "build", f"--repo_env=CC={compiler.path}"
        yield "build", f"--repo_env=BAZEL_COMPILER={compiler.path}"
        if compiler.is_clang and compiler.major in (16, 17):
            yield "build", "--copt=-Wno-gnu-offsetof-extensions"
    for option in [] if options.cpu_only else _cuda_versions(options):
        yield "build:cuda", option
    yield "build:opt", "--copt=-Wno-sign-compare"
    yield "build:opt", "--host_copt=-Wno-sign-compare"


def _options(options: Build, facts: Facts) -> Iterator[str]:
    yield "--repo_env=USE_PYWRAP_RULES=1"
    yield f"--repo_env=WHEEL_NAME={options.wheel_name}"
    yield from _python(options)
    yield "--repo_env=ML_WHEEL_TYPE=release"
    yield f"--repo_env=ML_WHEEL_VERSION_SUFFIX={options.version_suffix}"
    if facts.compiler and "clang_local" in facts.configs:
        yield "--config=clang_local"
    if not options.cpu_only:
        yield f"--config={_cuda_config(options, facts)}"
        yield "--config=cuda_wheel"
    yield from ("--config=opt", "-c", "opt")
    # After the configs, which set their own defaults for these.
    yield from [] if options.cpu_only else _cuda_versions(options)
    if options.jobs:
        yield f"--jobs={options.jobs}"
    flag = "--local_ram_resources=" if facts.bazel_major < 8 else "--local_resources=memory="
    yield f"{flag}HOST_RAM*{options.ram_share:g}"
    yield "--verbose_failures"
    yield from options.bazel_options


def _cuda_config(options: Build, facts: Facts) -> str:
    if facts.compiler is None or facts.compiler.is_clang:
        return "cuda_clang" if options.build_cuda_with_clang else "cuda_nvcc"
    if options.build_cuda_with_clang:
        raise InputError(f"--build_cuda_with_clang needs clang, and {facts.compiler.path} is gcc")
    return "cuda"


def _python(options: Build) -> list[str]:
    return [
        f"--repo_env={who}_PYTHON_VERSION={options.python_version}" for who in ("TF", "HERMETIC")
    ]


def _cuda_versions(options: Build) -> list[str]:
    return [
        f"--repo_env=HERMETIC_CUDA_VERSION={options.cuda_version}",
        f"--repo_env=HERMETIC_CUDNN_VERSION={options.cudnn_version}",
        f"--repo_env=HERMETIC_CUDA_COMPUTE_CAPABILITIES={options.cuda_compute_capabilities}",
    ]
