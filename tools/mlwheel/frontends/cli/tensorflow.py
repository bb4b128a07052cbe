"""`mlwheel tensorflow`."""

import argparse
import re
from contextlib import suppress
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.frontends.cli import driver
from mlwheel.frontends.cli.arguments import positive
from mlwheel.frontends.cli.driver import Flags, from_flags
from mlwheel.frontends.source_builds import tensorflow
from mlwheel.frontends.source_builds.tensorflow_plan import Build
from mlwheel.wheel.identity import check_name, check_suffix, escaped_name

_CUDA_DEFAULTS = {
    "cuda_version": "12.8.1",
    "cudnn_version": "9.8.0",
    "cuda_compute_capabilities": "sm_120,compute_120",
}


def configure(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    build = commands.add_parser("build", help="build the wheel, and repair and audit it")
    build.set_defaults(run=_build)
    flags = Flags(build, "sources")
    flags.value("checkout", "by default this folder, or with --ref ./tensorflow-REF")
    flags.value("ref", "a tag or branch to clone, unless the checkout exists", "")
    flags.value("commit", "the commit that the checkout must be at", "", type=_commit)
    flags.value("repository", "where to clone from", tensorflow.REPOSITORY)

    flags = Flags(build, "what to build")
    flags.value("wheel_name", "such as tensorflow_cpu or tf_nightly", "tensorflow", type=_name)
    flags.value("version_suffix", "an empty one gives the bare version", "+selfbuild", type=_suffix)
    flags.switch("cpu_only", "build without CUDA")
    flags.value(
        "compiler",
        "a clang, or with --cpu_only a gcc; by default the checkout's own clang, or that on PATH",
        "",
    )
    flags.value("jobs", "by default Bazel decides", type=positive)
    flags.value("ram_share", "of this machine's memory", 0.8, type=_share)
    driver.add_cuda_flags(build, *_CUDA_DEFAULTS.values())
    driver.add_output_flags(build)
    driver.add_bazel_flags(build)


def _name(text: str) -> str:
    """Bazel declares the wheel's file by this, and setuptools then writes its normal form."""
    return escaped_name(check_name(text))


def _suffix(text: str) -> str:
    """The same goes for the local part."""
    public, plus, local = check_suffix(text).partition("+")
    return public + plus + re.sub(r"[-_]", ".", local.lower())


def _commit(text: str) -> str:
    if text and not re.fullmatch(r"[0-9a-fA-F]{7,64}", text):
        raise InputError(f"{text!r} is not a commit's hash, of at least 7 digits")
    return text


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= 1:
            return float(text)
    raise InputError(f"{text!r} is not a share above 0 and up to 1, such as 0.8")


def _build(args: argparse.Namespace) -> None:
    default = f"tensorflow-{args.ref.replace('/', '-')}" if args.ref else "."
    runner = driver.start(args, Path(args.checkout or default))
    for name, value in (_CUDA_DEFAULTS | {"python_version": driver.THIS_PYTHON}).items():
        setattr(args, name, getattr(args, name) or value)
    options, tools = from_flags(Build, args), from_flags(tensorflow.Tools, args)
    tensorflow.build(options, tools, runner, driver.finishing(args))
