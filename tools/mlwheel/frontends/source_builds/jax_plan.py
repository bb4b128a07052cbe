"""The Bazel arguments of JAX's build/build.py, in its order, for two generations of it.

The classic one is of March 2025 (commit 721d1a3211), and the current one of August 2026. The tests
hold what those two scripts pass to Bazel.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from mlwheel.base.errors import InputError
from mlwheel.frontends.source_builds import cuda
from mlwheel.frontends.source_builds.plan import (
    BuildPlan,
    Compiler,
    Step,
    bazelrc_text,
    check_no_config,
)

# Maps Bazel's --cpu to the name in a wheel's tag.
CPUS = {
    "aarch64": "aarch64",
    "darwin_arm64": "arm64",
    "darwin_x86_64": "x86_64",
    "k8": "x86_64",
    "ppc": "ppc64le",
    "x86_64": "x86_64",
}
_TOOLS = "//jaxlib/tools"
_PYTHON_OPTION = "--repo_env=HERMETIC_PYTHON_VERSION="
_CUDA_STUBS = "--config=cuda_libraries_from_stubs"
_NO_AVX_VNNI = "--define=xnn_enable_avxvnniint8=false"
_GPUS = {"cuda": "CUDA", "oneapi": "oneAPI", "rocm": "ROCm"}


@dataclass(frozen=True)
class Common:
    """The options of both commands. Here and below, the fields are named as the flags are."""

    python_version: str
    bazel_options: tuple[str, ...]


@dataclass(frozen=True)
class Build(Common):
    wheels: str
    use_new_wheel_build_rule: bool
    editable: bool
    output_path: str
    cuda_version: str | None
    cuda_major_version: str
    cudnn_version: str | None
    nccl_version: str | None
    disable_nccl: bool
    cuda_compute_capabilities: str | None
    build_cuda_with_clang: bool
    rocm_version: str
    rocm_amdgpu_targets: str
    rocm_path: str
    oneapi_version: str
    oneapi_intelgpu_targets: str
    disable_mkl_dnn: bool
    target_cpu_features: str
    target_cpu: str | None
    local_xla_path: str

    @property
    def cuda_major(self) -> str:
        return (self.cuda_version or self.cuda_major_version).partition(".")[0]


@dataclass(frozen=True)
class Facts:
    is_current: bool
    host_cpu: str
    compiler: Compiler | None
    """None for the hermetic clang of the current generation."""
    clangxx: str = ""
    commit: str = ""
    configs: frozenset[str] = frozenset()
    has_module: bool = False


def requirements_update(options: Common, *, nightly: bool) -> Step:
    target = "//build:requirements_nightly.update" if nightly else "//build:requirements.update"
    return Step("run", (*_common_options(options), *options.bazel_options), (target,))


def has_own_clang(configs: frozenset[str]) -> bool:
    """For the current generation, where only JAX 0.7.0 has none."""
    return "clang_local" in configs or "clang" not in configs


def chosen_wheels(options: Build, *, is_current: bool) -> list[str]:
    """Their full names, checked."""
    parts = [f"jax-{gpu}-{part}" for gpu in _GPUS for part in ("plugin", "pjrt")]
    known = ["jaxlib", *(name for name in parts if is_current or "oneapi" not in name)]
    if is_current:
        known += ["jax", "mosaic-gpu-cuda"]
    elif options.use_new_wheel_build_rule:
        known.append("jax")
    wheels = []
    for text in map(str.strip, options.wheels.split(",")):
        name = f"jax-{text}" if f"jax-{text}" in parts else text
        if name not in known:
            hint = ". It needs --use_new_wheel_build_rule" if name == "jax" else ""
            raise InputError(f"--wheels has {text!r}, which is none of {', '.join(known)}{hint}")
        if options.editable and name == "mosaic-gpu-cuda":
            raise InputError(f"this JAX has no editable target for {name}. Drop --editable")
        wheels.append(name)
    if len(gpus := [title for gpu, title in _GPUS.items() if gpu in options.wheels]) > 1:
        raise InputError(f"{' and '.join(gpus)} cannot be built together. Run once for each")
    for gpu, other in [("cuda", "rocm"), ("rocm", "cuda")]:
        if gpu in options.wheels:
            check_no_config(other, options.bazel_options)
    return wheels


def build(options: Build, facts: Facts) -> BuildPlan:
    wheels = chosen_wheels(options, is_current=facts.is_current)
    if options.nccl_version and not facts.is_current:
        raise InputError("this JAX is too old for --nccl_version")
    if "cuda" in options.wheels:
        _check_cuda(options)
    configured = (*_common_options(options), *_bazelrc_options(options, facts))
    steps = (_step(options, facts, wheel, configured) for wheel in wheels)
    return BuildPlan(bazelrc_text(("build", option) for option in configured), tuple(steps))


def _check_cuda(options: Build) -> None:
    if options.cuda_compute_capabilities:
        version = options.cuda_version or options.cuda_major_version
        cuda.check_supported(options.cuda_compute_capabilities, version)
    cuda.check_release("CUDA", options.cuda_version, options.bazel_options)
    cuda.check_release("cuDNN", options.cudnn_version, options.bazel_options)
    cuda.check_release("NCCL", options.nccl_version, options.bazel_options)


def _common_options(options: Common) -> Iterator[str]:
    if options.python_version:
        if any(_PYTHON_OPTION in option for option in options.bazel_options):
            raise InputError(f"use --python_version, not {_PYTHON_OPTION}... in --bazel_options")
        yield _PYTHON_OPTION + options.python_version
    if options.python_version.endswith("-ft"):
        yield "--@rules_python//python/config_settings:py_freethreaded=yes"
    yield "--verbose_failures=true"


def _cpu(options: Build, facts: Facts) -> str:
    return CPUS[options.target_cpu] if options.target_cpu else facts.host_cpu


def _bazelrc_options(options: Build, facts: Facts) -> Iterator[str]:
    yield from _if_set("--override_repository=xla=", options.local_xla_path)
    if facts.is_current and facts.has_module:
        yield from _if_set("--override_module=xla=", options.local_xla_path)
    yield from _if_set("--cpu=", options.target_cpu)
    if options.disable_nccl:
        yield "--config=nonccl"
    yield from _compiler(options, facts)

    cpu = _cpu(options, facts)
    if not options.disable_mkl_dnn:
        config = "mkl_aarch64_threadpool" if cpu == "aarch64" else "mkl_open_source_only"
        yield f"--config={config}"
    if options.target_cpu_features == "release" and cpu == "x86_64":
        yield "--config=avx_posix"
    elif options.target_cpu_features == "native":
        yield "--config=native_arch_posix"

    clang = facts.compiler.path if facts.compiler and facts.compiler.is_clang else None
    if "cuda" in options.wheels:
        yield from _cuda(options, facts, clang)
    if "rocm" in options.wheels:
        if not facts.is_current or "rocm_base" in facts.configs:
            yield "--config=rocm_base"
        if facts.is_current or clang:
            yield "--config=rocm"
        yield from _if_set("--action_env=CLANG_COMPILER_PATH=", clang)
        yield from _if_set("--action_env=ROCM_PATH=", options.rocm_path)
        yield from _if_set("--action_env=TF_ROCM_AMDGPU_TARGETS=", options.rocm_amdgpu_targets)
    if "oneapi" in options.wheels:
        yield "--config=oneapi"
        yield from _if_set("--repo_env=ONEAPI_VERSION=", options.oneapi_version)
        yield from _if_set(
            "--action_env=TF_ONEAPI_INTELGPU_TARGETS=", options.oneapi_intelgpu_targets
        )

    yield from options.bazel_options
    # Again, since one of the user's configs may have turned the real libraries back on.
    if options.bazel_options and "cuda" in options.wheels and not facts.is_current:
        yield _CUDA_STUBS


def _compiler(options: Build, facts: Facts) -> Iterator[str]:
    compiler = facts.compiler
    if compiler is None:
        yield _NO_AVX_VNNI
        return
    if facts.is_current and has_own_clang(facts.configs):
        if "cuda" in options.wheels and "cuda_clang_local" in facts.configs:
            yield "--config=cuda_clang_local"
        elif "linux_clang_local" in facts.configs:
            yield "--config=linux_clang_local"
        else:
            yield "--config=clang_local"
    if compiler.is_clang:
        yield f"--action_env=CLANG_COMPILER_PATH={compiler.path}"
    yield f"--repo_env=CC={compiler.path}"
    yield from _if_set("--repo_env=CXX=", facts.clangxx)
    yield f"--repo_env=BAZEL_COMPILER={compiler.path}"
    if compiler.is_clang and compiler.major >= 16:
        yield "--config=clang"
    if compiler.major < (19 if compiler.is_clang else 13):
        yield _NO_AVX_VNNI


def _cuda(options: Build, facts: Facts, clang: str | None) -> Iterator[str]:
    if not facts.is_current:
        yield from ("--config=cuda", _CUDA_STUBS)
    elif "cuda" in facts.configs and "cuda12" not in facts.configs:
        yield "--config=cuda"  # JAX 0.7.0 and 0.7.1.
    else:
        yield f"--config=cuda{options.cuda_major}"
    yield from _if_set("--action_env=CLANG_CUDA_COMPILER_PATH=", clang)
    with_clang = options.build_cuda_with_clang and (clang or facts.is_current)
    yield "--config=build_cuda_with_clang" if with_clang else "--config=build_cuda_with_nvcc"
    yield from _if_set("--repo_env=HERMETIC_CUDA_VERSION=", options.cuda_version)
    yield from _if_set("--repo_env=HERMETIC_CUDNN_VERSION=", options.cudnn_version)
    yield from _if_set("--repo_env=HERMETIC_NCCL_VERSION=", options.nccl_version)
    yield from _if_set(
        "--repo_env=HERMETIC_CUDA_COMPUTE_CAPABILITIES=", options.cuda_compute_capabilities
    )


def _step(options: Build, facts: Facts, wheel: str, configured: tuple[str, ...]) -> Step:
    if facts.is_current:
        step = _current_step(options, wheel)
    else:
        step = _classic_step(options, facts, wheel, configured)
    gpu = next((gpu for gpu in _GPUS if gpu in wheel), None)
    layout = cuda.layout(options.cuda_major) if gpu == "cuda" else gpu
    return replace(step, layout=layout, waivers=upstream_waivers(wheel, layout))


def upstream_waivers(wheel: str, layout: str | None) -> dict[str, str]:
    """JAX leaves ROCm to its users, and has a plugin require the rest for its pjrt wheel too."""
    is_left_out = layout == "rocm" or (layout and wheel.endswith("-pjrt"))
    return {"sibling-requirement": "as upstream"} if is_left_out else {}


def _classic_step(options: Build, facts: Facts, wheel: str, configured: tuple[str, ...]) -> Step:
    if options.use_new_wheel_build_rule:
        return Step("build", configured, (_target(wheel, ""),))

    programs = {
        "jaxlib": "build_wheel",
        "plugin": "build_gpu_kernels_wheel",
        "pjrt": "build_gpu_plugin_wheel",
    }
    if options.editable:
        arguments = ["--", "--editable", f"--output_path={options.output_path}/{wheel}"]
    else:
        arguments = ["--", f"--output_path={options.output_path}"]
    arguments += [f"--cpu={_cpu(options, facts)}"]
    for gpu, version in {"cuda": options.cuda_major, "rocm": options.rocm_version}.items():
        if gpu in wheel:
            arguments += [f"--enable-{gpu}=True", f"--platform_version={version}"]
    arguments += [f"--jaxlib_git_hash={facts.commit}"]
    target = f"{_TOOLS}:{programs[wheel.rpartition('-')[2]]}"
    return Step("run", configured, (target,), tuple(arguments))


def _current_step(options: Build, wheel: str) -> Step:
    """The other options come from the bazelrc."""
    flags = tuple(_common_options(options))
    if "cuda" in options.wheels:
        flags += (_CUDA_STUBS,)
    targets = [_target(wheel, options.cuda_major)]
    if options.editable:
        targets[0] += "_editable"
    elif wheel == "jax":
        targets.append("//:jax_source_package")
    after = ("--//jax:build_jaxlib=false",) if wheel == "jax" else ()
    return Step("build", flags, tuple(targets), after)


def _target(wheel: str, cuda_major: str) -> str:
    if wheel == "mosaic-gpu-cuda":
        return f"{_TOOLS}:mosaic_gpu_wheel_cuda{cuda_major}"
    name = wheel.replace("-", "_").replace("cuda", f"cuda{cuda_major}")
    return f"{'//' if wheel == 'jax' else _TOOLS}:{name}_wheel"


def _if_set(start: str, value: str | None) -> list[str]:
    return [start + value] if value else []
