"""The command line of a `program` of rules/private/tool/program.bzl."""

import argparse
import os
import shlex
from pathlib import Path

from mlwheel.base.files import normalised


def folder_parser(summary: str, default: str | None = None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bazel run TARGET --", description=summary)
    parser.add_argument(
        "folder",
        nargs="?" if default else None,
        default=default,
        metavar="DIR",
        type=_from_working_directory,
        help="where to write" + (f"; default: {default}" if default else ""),
    )
    return parser


def input_files() -> list[Path]:
    return list(map(Path, shlex.split(os.environ["ML_WHEEL_FILES"])))


def _from_working_directory(text: str) -> Path:
    return normalised(Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."), text)).absolute()
