"""`mlwheel retag` and `mlwheel repair`."""

import argparse
import errno
import os
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.base.folders import creating, normalised
from mlwheel.base.text import show
from mlwheel.bundle import Bundle, SystemSearch
from mlwheel.formats.elf import Edit
from mlwheel.frontends.cli import bundling
from mlwheel.frontends.cli.account import account
from mlwheel.frontends.cli.arguments import LAYOUT, add_repeated, checked, pair, positive
from mlwheel.frontends.cli.bar import progress_bar
from mlwheel.frontends.cli.faults import Faults
from mlwheel.native.relink import Relink
from mlwheel.native.systems import system_of
from mlwheel.providers.layout import check_compatible, check_directory
from mlwheel.rewrite import Bundling, Repair, Retag, Rewrite, rewrite
from mlwheel.rewrite.namesakes import check_copy
from mlwheel.wheel import Identity, Stamp, Wheel, identity, open_wheel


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
    add("--name", type=checked(identity.check_name), metavar="N", help="a new distribution name")
    add(
        "--build-tag",
        type=checked(lambda text: text and identity.check_build_tag(text)),
        metavar="T",
        help="a new build tag; an empty one removes it",
    )
    add(
        "--version-suffix",
        type=checked(identity.check_suffix),
        metavar="S",
        help="such as +local, rc1 or .dev1; it replaces the old suffix",
    )
    add(
        "--set-version",
        type=checked(lambda text: str(identity.parse_version(text))),
        metavar="V",
        help="a new version, to which --version-suffix then applies",
    )
    for tag in ("python", "abi", "platform"):
        add(
            f"--{tag}-tag",
            action="append",
            default=[],
            type=checked(identity.check_tag),
            metavar=tag[0].upper(),
            help=f"a new {tag} tag; repeats",
        )
    for flag, summary in {
        "--pin-sibling": "make each requirement on such a distribution ==VERSION",
        "--stamp-file": "the paths in the wheel that --stamp applies to",
    }.items():
        add(flag, action="append", default=[], metavar="GLOB", help=f"{summary}; repeats")
    add(
        "--stamp",
        action="append",
        default=[],
        nargs=2,
        metavar=("REGEX", "TEXT"),
        help="replace each match; {version} in TEXT stands for the version; repeats",
    )
    add("--threads", type=checked(positive), metavar="N", help="default: one for each core")


def configure_repair(parser: argparse.ArgumentParser) -> None:
    configure_retag(parser)
    parser.set_defaults(
        run=lambda args: _run(parser, args, _repair(parser, args), bundling.requested(parser, args))
    )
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


def _repair(parser: argparse.ArgumentParser, args: argparse.Namespace) -> Repair:
    try:
        check_compatible(args.layout)
    except InputError as error:
        parser.error(str(error))
    needed = Edit(
        add_needed=tuple(args.add_needed),
        remove_needed=tuple(args.remove_needed),
        replace_needed=dict(args.replace_needed),
    )
    relink = Relink(needed, tuple(args.add_runpath), tuple(args.layout), args.search_path_tag)
    return Repair(relink, tuple(args.only))


def _run(
    parser: argparse.ArgumentParser,
    args: argparse.Namespace,
    repair: Repair | None = None,
    to_bundle: Bundling | None = None,
) -> int:
    try:
        stamp = Stamp(tuple(args.stamp_file), dict(args.stamp))
    except InputError as error:
        parser.error(str(error))
    tags = map(identity.tag_set, (args.python_tag, args.abi_tag, args.platform_tag))
    retag = Retag(args.name, args.version_suffix, args.build_tag, *tags)
    folder = normalised(args.output)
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
                bundle, new = _settled(wheel, retag.applied_to(wheel.identity), repair, to_bundle)
                output, siblings = folder / new.file_name, tuple(args.pin_sibling)
                checked_repair = repair if to_bundle or not repair else _checked(repair, wheel)
                jobs.append(Rewrite(wheel, new, output, checked_repair, stamp, siblings, bundle))
                seconds.append(time.monotonic() - started)
        _check_outputs(jobs, args.wheels)
        for job, so_far in zip(jobs, seconds, strict=True):
            started = time.monotonic() - so_far
            with faults.reported(), creating(folder):
                with progress_bar() as progress:
                    repaired = rewrite(job, progress, args.threads)
                show(*account(job, repaired, time.monotonic() - started))
    return faults.status


def _checked(repair: Repair, wheel: Wheel) -> Repair:
    """Bundling compares the wheel's libraries with this machine's by itself."""
    check = partial(check_copy, wheel, SystemSearch())
    return replace(repair, relink=replace(repair.relink, check_copy=check))


def _settled(
    wheel: Wheel, new: Identity, repair: Repair | None, to_bundle: Bundling | None
) -> tuple[Bundle, Identity]:
    # These import the audit, which would be much of a plain retag's time.
    if repair and (system := system_of(new.platform)):
        from mlwheel.rewrite.other_systems import settle

        with progress_bar() as progress:
            bundle, new = settle(system, wheel, new, repair, to_bundle, progress)
        for warning in bundle.warnings:
            show(f"warning: {warning}")
        return bundle, new
    if repair and to_bundle:
        from mlwheel.rewrite.survey import survey, with_tag

        with progress_bar() as progress:
            bundle, policy = survey(wheel, new, repair, to_bundle, progress)
        return bundle, with_tag(new, policy)
    return Bundle(), new


def _check_outputs(jobs: list[Rewrite], inputs: list[Path]) -> None:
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
