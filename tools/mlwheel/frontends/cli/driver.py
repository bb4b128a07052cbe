"""The options that `mlwheel jax` and `mlwheel tensorflow` share. They are spelt as JAX's are."""

import argparse
import logging
import re
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from mlwheel.base.errors import InputError
from mlwheel.base.files import normalised
from mlwheel.base.text import shown
from mlwheel.frontends.cli.arguments import checked
from mlwheel.frontends.cli.audit import WAIVE
from mlwheel.frontends.source_builds import cuda
from mlwheel.frontends.source_builds.finish import Finishing
from mlwheel.frontends.source_builds.plan import user_options
from mlwheel.frontends.source_builds.runner import Runner

THIS_PYTHON = f"3.{sys.version_info.minor}"

_T = TypeVar("_T")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = super().format(record)
        return line if getattr(record, "is_verbatim", False) else shown(line)


class Flags:
    """Adds each flag under both spellings: --dry_run and --dry-run."""

    def __init__(self, parser: argparse.ArgumentParser, title: str) -> None:
        self._group = parser.add_argument_group(title)

    def value(self, name: str, summary: str, default: object = None, **more: Any) -> None:
        if "type" in more:
            more["type"] = checked(more["type"])
        metavar = more.pop("metavar", None if "choices" in more else "X")
        text = f"{summary} (default: %(default)s)" if default else summary
        self._add(name, help=text, default=default, metavar=metavar, **more)

    def repeated(self, name: str, summary: str, **more: Any) -> None:
        self.value(name, f"{summary}; repeats", [], action="append", **more)

    def switch(self, name: str, summary: str) -> None:
        self._add(name, help=summary, action="store_true")

    def _add(self, name: str, **settings: Any) -> None:
        spellings = dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"])
        self._group.add_argument(*spellings, **settings)


def add_bazel_flags(parser: argparse.ArgumentParser) -> None:
    flags = Flags(parser, "Bazel")
    flags.value("python_version", "such as 3.12, or 3.13-ft", THIS_PYTHON, type=_python_version)
    flags.value("bazel_path", "by default the bazel or bazelisk on PATH", "")
    flags.repeated("bazel_startup_options", "as in --bazel_startup_options=--batch")
    flags.repeated("bazel_options", "these come last, and so win")
    flags.switch("dry_run", "print the commands, and only warn of what the machine lacks")
    flags.switch("verbose", "log what was detected")
    flags.switch("detailed_timestamped_log", "put the time before each line of Bazel's output")


def add_output_flags(parser: argparse.ArgumentParser) -> None:
    flags = Flags(parser, "output")
    flags.value("output_path", "the folder for the wheels", "dist")
    flags.switch("no_repair", "leave search paths as Bazel wrote them")
    flags.switch("no_audit", "do not audit")
    _, form, parse, summary = WAIVE
    flags.repeated("waive", summary, type=parse, metavar=form)


def add_cuda_flags(parser: argparse.ArgumentParser, *defaults: str | None) -> Flags:
    flags = Flags(parser, "CUDA")
    version, cudnn, gpus = defaults
    for name, summary, default, check in (
        ("cuda_version", "of the hermetic CUDA", version, cuda.check_version),
        ("cudnn_version", "of the hermetic cuDNN", cudnn, cuda.check_version),
        ("cuda_compute_capabilities", "such as sm_90,compute_120", gpus, cuda.check_capabilities),
    ):
        flags.value(name, summary, default, type=lambda text, check=check: text and check(text))
    flags.switch("build_cuda_with_clang", "compile kernels with clang instead of nvcc")
    return flags


def start(args: argparse.Namespace, checkout: Path) -> Runner:
    """Sets up the log, and brings the shared flags into the form that the drivers take."""
    level = logging.DEBUG if args.verbose else logging.INFO
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s - %(levelname)s - %(message)s"))
    logging.basicConfig(level=level, handlers=[handler])
    args.bazel_options = tuple(user_options(args.bazel_options))
    args.bazel_startup_options = user_options(args.bazel_startup_options)
    if "output_path" in args:
        # `bazel run` starts its program in another folder.
        args.output_path = str(normalised(Path(args.output_path)).absolute())
    return Runner(normalised(checkout).absolute(), args.dry_run, args.detailed_timestamped_log)


def finishing(args: argparse.Namespace) -> Finishing:
    return Finishing(
        Path(args.output_path), not args.no_repair, not args.no_audit, dict(args.waive)
    )


def from_flags(kind: type[_T], args: argparse.Namespace) -> _T:
    """A dataclass whose fields are named as the flags are."""
    names = (field.name for field in fields(kind))  # type: ignore[arg-type]
    return kind(**{name: getattr(args, name) for name in names if name in args})


def _python_version(text: str) -> str:
    if text and not re.fullmatch(r"3\.\d+[\w.-]*", text):
        raise InputError(f"{text!r} is not a Python version such as 3.12 or 3.13-ft")
    return text
