"""The .tf_configure.bazelrc and the Bazel command for TensorFlow's wheel."""

from collections.abc import Iterator
from dataclasses import dataclass

from mlwheel.base.errors import InputError
from mlwheel.frontends.source_builds import cuda
from mlwheel.frontends.source_builds.plan import (
    BuildPlan,
    Compiler,
    Step,
    bazelrc_text,
    check_no_config,
)

HEADER = "# Written by mlwheel tensorflow build.\n"

_TARGET = "//tensorflow/tools/pip_package:wheel"
_CUDA_TOOLCHAIN = "@local_config_cuda//crosstool:toolchain"
_OLDEST_CLANG_FOR_CUDA = 14


@dataclass(frozen=True)
class Build:
    """The fields are named as the flags are."""

    python_version: str
    wheel_name: str
    version_suffix: str
    cpu_only: bool
    compiler: str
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
        cuda.check_release("CUDA", options.cuda_version, options.bazel_options)
        cuda.check_release("cuDNN", options.cudnn_version, options.bazel_options)
        check_no_config("rocm", options.bazel_options)


def check_compiler(options: Build, compiler: Compiler | None) -> None:
    """XLA's CUDA rules give nvcc a host compiler with clang's flags, whatever it is."""
    if options.cpu_only or compiler is None:
        return
    if not compiler.is_clang:
        raise InputError(
            f"a CUDA build needs clang, and {compiler.path} is gcc. Use clang, or --cpu_only"
        )
    if compiler.major < _OLDEST_CLANG_FOR_CUDA:
        raise InputError(
            f"a CUDA build needs clang {_OLDEST_CLANG_FOR_CUDA} or newer, and {compiler.path} is "
            f"clang {compiler.major}. Name another with --compiler"
        )


def build(options: Build, facts: Facts) -> BuildPlan:
    check_compiler(options, facts.compiler)
    is_cuda = not options.cpu_only
    step = Step(
        "build",
        tuple(_options(options, facts)),
        (_TARGET,),
        layout=cuda.layout(options.cuda_version.partition(".")[0]) if is_cuda else None,
        gpu_architectures=cuda.architectures(options.cuda_compute_capabilities) if is_cuda else (),
    )
    return BuildPlan(HEADER + bazelrc_text(_configuration(options, facts)), (step,))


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
    if not options.cpu_only:
        yield from (("build:cuda", option) for option in _cuda_versions(options))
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
        yield "--config=cuda_clang" if options.build_cuda_with_clang else "--config=cuda_nvcc"
        yield "--config=cuda_wheel"
        # Without the checkout's own clang, Bazel would take a toolchain that knows no CUDA.
        if options.compiler:
            yield f"--crosstool_top={_CUDA_TOOLCHAIN}"
            yield f"--host_crosstool_top={_CUDA_TOOLCHAIN}"
    yield from ("--config=opt", "-c", "opt")
    if not options.cpu_only:
        # After the configs, which set their own defaults for these.
        yield from _cuda_versions(options)
    if options.jobs:
        yield f"--jobs={options.jobs}"
    flag = "--local_ram_resources=" if facts.bazel_major < 8 else "--local_resources=memory="
    yield f"{flag}HOST_RAM*{options.ram_share:g}"
    yield "--verbose_failures"
    yield from options.bazel_options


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
