"""`mlwheel retag` and `mlwheel repair`."""

import argparse
import errno
import os
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from mlwheel.base.errors import InputError, blame
from mlwheel.base.files import creating, normalised
from mlwheel.base.text import show
from mlwheel.formats.linkage import Edit
from mlwheel.frontends.cli import bundling
from mlwheel.frontends.cli.account import Job, account
from mlwheel.frontends.cli.arguments import (
    LAYOUT,
    add_option,
    add_repeated,
    pair,
    positive,
)
from mlwheel.frontends.cli.bar import progress_bar
from mlwheel.frontends.cli.faults import Faults
from mlwheel.plan import Request, Retag, plan_repair, plan_retag
from mlwheel.plan.search import MachineSearch
from mlwheel.providers.layout import check_compatible, check_directory
from mlwheel.systems import Relink
from mlwheel.wheel import Stamp, identity, open_wheel
from mlwheel.write.steps import carry_out, warnings_of


def configure_retag(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=lambda args: _run(parser, args))
    parser.add_argument("wheels", nargs="+", type=Path, metavar="WHEEL")
    add = parser.add_argument
    add(
        "-o",
        "--output",
        "-w",
        "--wheel-dir",
        type=Path,
        required=True,
        metavar="DIR",
        help="where to write",
    )
    option = partial(add_option, parser)
    repeated = partial(option, action="append", default=[])
    option("--name", "N", identity.check_name, "a new distribution name")
    summary = "a new build tag; an empty one removes it"
    option("--build-tag", "T", lambda text: text and identity.check_build_tag(text), summary)
    summary = "such as +local, rc1 or .dev1; it replaces the old suffix"
    option("--version-suffix", "S", identity.check_suffix, summary)
    summary = "a new version, to which --version-suffix then applies"
    option("--set-version", "V", lambda text: str(identity.parse_version(text)), summary)
    for tag in ("python", "abi", "platform"):
        repeated(f"--{tag}-tag", tag[0].upper(), identity.check_tag, f"a new {tag} tag; repeats")
    for flag, summary in {
        "--pin-sibling": "make each requirement on such a distribution ==VERSION",
        "--stamp-file": "the paths in the wheel that --stamp applies to",
    }.items():
        repeated(flag, "GLOB", str, f"{summary}; repeats")
    add(
        "--stamp",
        action="append",
        default=[],
        nargs=2,
        metavar=("REGEX", "TEXT"),
        help="replace each match; {version} in TEXT stands for the version; repeats",
    )
    option("--threads", "N", positive, "default: one for each core")


def configure_repair(parser: argparse.ArgumentParser) -> None:
    configure_retag(parser)
    parser.set_defaults(run=lambda args: _run(parser, args, _request(parser, args)))
    add_repeated(
        parser,
        "edits",
        [
            LAYOUT,
            ("--add-runpath", "DIR", check_directory, "a folder under site-packages to search"),
            ("--add-needed", "N", _library, "a library to add"),
            ("--remove-needed", "N", _library, "a library to remove"),
            ("--replace-needed", "OLD=NEW", lambda t: pair(t, "OLD=NEW"), "a library to replace"),
            ("--only", "GLOB", str, "repair just the files with such a path in the wheel"),
        ],
    )
    parser.add_argument(
        "--search-path-tag",
        choices=["rpath", "runpath"],
        help="convert search paths to this kind; default: each keeps its own",
    )
    bundling.configure(parser)


def _library(text: str) -> str:
    return Edit(add_needed=(text,)).add_needed[0]


def _request(parser: argparse.ArgumentParser, args: argparse.Namespace) -> Request:
    try:
        check_compatible(layouts := tuple(args.layout))
    except InputError as error:
        parser.error(str(error))
    needed = Edit(
        add_needed=tuple(args.add_needed),
        remove_needed=tuple(args.remove_needed),
        replace_needed=dict(args.replace_needed),
    )
    relink = Relink(needed, tuple(args.add_runpath), layouts=layouts, path_tag=args.search_path_tag)
    to_bundle = bundling.requested(parser, args)
    machine = None if to_bundle else MachineSearch()
    return Request(relink, tuple(args.only), bundling=to_bundle, machine=machine)


def _run(
    parser: argparse.ArgumentParser, args: argparse.Namespace, request: Request | None = None
) -> int:
    try:
        stamp = Stamp(tuple(args.stamp_file), tuple(dict(args.stamp).items()))
    except InputError as error:
        parser.error(str(error))
    tags = map(identity.tag_set, (args.python_tag, args.abi_tag, args.platform_tag))
    retag = Retag(args.name, args.version_suffix, args.build_tag, *tags)
    folder, siblings = normalised(args.output), tuple(args.pin_sibling)
    # A path that names nothing is a slip in the command line, and not one wheel's fault.
    if (absent := [path for path in args.wheels if not path.exists()]) and args.wheels[1:]:
        raise InputError(f"all are skipped. {absent[0]}: {os.strerror(errno.ENOENT)}")
    faults = Faults()
    with ExitStack() as stack:
        # Every input is opened and every name settled before anything is written.
        jobs, seconds = [], []
        for path in args.wheels:
            started = time.monotonic()
            with faults.reported():
                wheel = stack.enter_context(open_wheel(path, version=args.set_version))
                plan = plan_retag(wheel, retag.applied_to(wheel.identity), stamp, siblings)
                if request:
                    with progress_bar() as progress:
                        plan = plan_repair(wheel, plan, request, stack, progress)
                jobs.append(Job(wheel, plan, folder / plan.identity.file_name))
                seconds.append(time.monotonic() - started)
        _check_outputs(jobs, args.wheels)
        for job, so_far in zip(jobs, seconds, strict=True):
            started = time.monotonic() - so_far
            with faults.reported(), creating(folder):
                with progress_bar() as progress, blame(job.wheel.path):
                    edited = carry_out(job.plan, job.output, progress, args.threads)
                warnings = (f"warning: {text}" for text in warnings_of(job.plan, edited))
                show(*warnings, *account(job, edited, time.monotonic() - started))
    return faults.status


def _check_outputs(jobs: list[Job], inputs: list[Path]) -> None:
    for job in jobs:
        for path in filter(Path.exists, inputs):
            if job.output.exists() and job.output.samefile(path):
                raise InputError(
                    f"{path}: the output would replace this input. "
                    "Choose another folder with -o, or give it a new tag or suffix"
                )
        for other in jobs:
            if other is not job and other.output == job.output:
                raise InputError(
                    f"{job.wheel.path} and {other.wheel.path} would both become {job.output}"
                )
