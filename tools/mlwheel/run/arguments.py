"""The command line of a `program` of rules/private/tool/program.bzl."""

import argparse
import os
import shlex
from pathlib import Path

from mlwheel.folders import settled


def wheels_and_folder(summary: str, default: str | None = None) -> tuple[list[Path], Path]:
    parser = argparse.ArgumentParser(prog="bazel run TARGET --", description=summary)
    parser.add_argument(
        "folder",
        nargs="?" if default else None,
        default=default,
        metavar="DIR",
        help="where to write" + (f"; default: {default}" if default else ""),
    )
    folder = Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."), parser.parse_args().folder)
    return list(map(Path, shlex.split(os.environ["ML_WHEEL_FILES"]))), settled(folder).absolute()
