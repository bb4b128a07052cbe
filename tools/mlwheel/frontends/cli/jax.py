"""`mlwheel jax`, with the flags of JAX's build/build.py."""

import argparse
import os
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.base.gpus import check_amd_targets
from mlwheel.frontends.cli import driver
from mlwheel.frontends.cli.driver import Flags, from_flags
from mlwheel.frontends.source_builds import cuda, jax
from mlwheel.frontends.source_builds.jax_plan import CPUS, Build, Common

_AMD_GPUS = "gfx900,gfx906,gfx908,gfx90a,gfx940,gfx941,gfx942,gfx1030,gfx1100,gfx1200,gfx1201"


def configure(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    _configure_build(commands.add_parser("build", help="build wheels, and repair and audit them"))
    update = commands.add_parser("requirements_update", help="update the requirements' lock files")
    update.set_defaults(run=_update)
    Flags(update, "requirements").switch("nightly_update", "take nightlies and pre-releases too")
    driver.add_bazel_flags(update)


def _configure_build(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_build)
    flags = Flags(parser, "what to build")
    flags.value(
        "wheels", "a list of jax, jaxlib, [jax-]{cuda,rocm}-{plugin,pjrt}, with commas", "jaxlib"
    )
    flags.switch(
        "use_new_wheel_build_rule", "`bazel build` instead of `bazel run`; today's JAX always does"
    )
    flags.switch("editable", "write a tree for `pip install -e` instead of a wheel")
    flags.switch("configure_only", "only write .jax_configure.bazelrc")
    driver.add_output_flags(parser)
    driver.add_bazel_flags(parser)

    flags = driver.add_cuda_flags(parser, None, None, None)
    summary = "for the wheel's name, unless --cuda_version is set"
    flags.value("cuda_major_version", summary, "12", type=cuda.check_version)
    flags.value("nccl_version", "of the hermetic NCCL; today's JAX only")
    flags.switch("disable_nccl", "build without NCCL")

    flags = Flags(parser, "ROCm and oneAPI")
    flags.value("rocm_version", "for the wheel's name", "60")
    flags.value("rocm_amdgpu_targets", "the GPUs to compile for", _AMD_GPUS, type=check_amd_targets)
    flags.value("rocm_path", "the ROCm toolkit", "")
    flags.value("oneapi_version", "today's JAX only", "2025.1")
    flags.value("oneapi_intelgpu_targets", "today's JAX only", "")

    flags = Flags(parser, "compiling")
    flags.value("use_clang", "true or false", "true", type=_boolean, const=True, nargs="?")
    flags.value("clang_path", "by default the one on PATH, or in today's JAX a hermetic one", "")
    flags.value("gcc_path", "for --use_clang=false; by default the one on PATH", "")
    flags.switch("disable_mkl_dnn", "build without oneDNN")
    features = ["release", "native", "default"]
    flags.value("target_cpu_features", "release means AVX on x86_64", "release", choices=features)
    flags.value("target_cpu", "by default this machine's", choices=CPUS)
    flags.value("local_xla_path", "an XLA checkout", os.environ.get("JAXCI_XLA_GIT_DIR", ""))


def _boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise InputError(f"{text!r} is neither true nor false")
    return text.lower() == "true"


def _build(args: argparse.Namespace) -> None:
    runner = driver.start(args, Path.cwd())
    options, tools = from_flags(Build, args), from_flags(jax.Tools, args)
    jax.build(options, tools, runner, driver.finishing(args), configure_only=args.configure_only)


def _update(args: argparse.Namespace) -> None:
    runner = driver.start(args, Path.cwd())
    options, tools = from_flags(Common, args), from_flags(jax.Tools, args)
    jax.requirements_update(options, tools, runner, nightly=args.nightly_update)
