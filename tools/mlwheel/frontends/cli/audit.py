"""`mlwheel audit`."""

import argparse
import json
from pathlib import Path

from mlwheel.audit import Options
from mlwheel.audit.auditor import audit_wheel
from mlwheel.audit.waivers import check_waiver
from mlwheel.base.gpus import check_architecture
from mlwheel.frontends.cli.arguments import (
    LAYOUT,
    Repeated,
    add_option,
    add_repeated,
    existing_folder,
    pair,
    positive,
)
from mlwheel.frontends.cli.bar import progress_bar
from mlwheel.frontends.cli.faults import Faults
from mlwheel.providers.stable_abi import parse_release


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_run)
    add = parser.add_argument
    add("wheels", nargs="+", type=Path, metavar="WHEEL")
    add("--json", action="store_true", help="print a list with one object for each wheel")
    add("--pypi", action="store_true", help="also check for what PyPI refuses")
    add_option(parser, "--size-budget-mib", "N", positive, "the largest size", default=0)
    summary = "allow only torch's stable ABI, as of a release such as 2.10"
    add_option(parser, "--stable-abi", "RELEASE", _torch_release, summary)
    declarations: list[Repeated] = [
        LAYOUT,
        ("--provided", "SONAME_GLOB", str, "libraries that come from elsewhere, as libcuda.so.1"),
        ("--provider", "RELEASE=DIR", _provider, "the libraries of that torch release"),
        ("--gpu-architecture", "A", check_architecture, "require code for a GPU, as sm_90"),
        WAIVE,
    ]
    add_repeated(parser, "declarations", declarations)


def _provider(text: str) -> tuple[str, str]:
    release, folder = pair(text, "RELEASE=DIR")
    return release, existing_folder(folder)


def _torch_release(text: str) -> str:
    parse_release(text)
    return text


def _waiver(text: str) -> tuple[str, str]:
    key, reason = pair(text, "CHECK[:FILE[:ABOUT]]=REASON")
    check_waiver(key, reason)
    return key, reason


WAIVE: Repeated = ("--waive", "CHECK[:FILE[:ABOUT]]=REASON", _waiver, "set findings aside")


def _run(args: argparse.Namespace) -> int:
    providers: dict[str, tuple[str, ...]] = {}
    for release, folder in args.provider:
        providers[release] = (*providers.get(release, ()), folder)
    options = Options(
        layouts=tuple(args.layout),
        provided=tuple(args.provided),
        releases=providers,
        gpu_architectures=tuple(args.gpu_architecture),
        stable_abi=args.stable_abi or "",
        pypi=args.pypi,
        size_budget_mib=args.size_budget_mib,
        waivers=dict(args.waive),
    )
    reports, faults = [], Faults()
    for path in args.wheels:
        with faults.reported():
            with progress_bar() as progress:
                reports.append(audit_wheel(path, options, progress))
            if not args.json:
                print(reports[-1].to_text(), end="", flush=True)
    if args.json and reports:
        print(json.dumps([report.to_json() for report in reports], indent=2))
    return faults.status or int(any(report.has_errors for report in reports))
