"""The options that `mlwheel repair` shares with `auditwheel repair`."""

import argparse
import os
from functools import partial

from mlwheel.base.errors import InputError
from mlwheel.frontends.cli.arguments import add_option, existing_folder
from mlwheel.plan import Bundling
from mlwheel.plan.search import MachineSearch, Search
from mlwheel.systems.linux.policy import policy_for

_AUTO = "auto"


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("bundling")
    repeated = partial(add_option, group, action="append", default=[])
    summary = "copy in the libraries that neither the platform nor a required package provides"
    group.add_argument("--bundle", action="store_true", help=summary)
    summary = "a folder to search before those that the loader would; repeats"
    repeated("--library-path", "DIR", existing_folder, summary)
    repeated("--exclude", "SONAME_GLOB", str, "libraries that users bring themselves; repeats")
    summary = "the platform tag, which is proved; default: $AUDITWHEEL_PLAT, or the lowest true one"
    add_option(group, "--plat", "TAG", _tag, summary)


def requested(parser: argparse.ArgumentParser, args: argparse.Namespace) -> Bundling | None:
    """Without --bundle, --plat still has its tag proved."""
    if args.library_path and not args.bundle:
        parser.error("--library-path needs --bundle")
    if not (args.bundle or args.plat):
        if args.exclude:
            parser.error("--exclude needs --bundle or --plat")
        return None
    if args.platform_tag:
        parser.error("--platform-tag sets a tag without proof. With --bundle, use --plat alone")
    try:
        tag = args.plat or _tag(os.environ.get("AUDITWHEEL_PLAT") or _AUTO)
    except InputError as error:
        parser.error(f"AUDITWHEEL_PLAT: {error}")
    search = MachineSearch(args.library_path) if args.bundle else Search()
    return Bundling(search, tuple(args.exclude), "" if tag == _AUTO else tag)


def _tag(text: str) -> str:
    tag = text.strip().lower()
    if tag != _AUTO and not policy_for(tag):
        raise InputError(
            f"{text!r} is not a tag such as manylinux_2_28_x86_64. For another, use --platform-tag"
        )
    return tag
