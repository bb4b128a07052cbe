"""`mlwheel size`: where a wheel's compressed bytes go."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from mlwheel.audit.sizes import Sizes, measure
from mlwheel.base.errors import blame
from mlwheel.base.text import count, show, size
from mlwheel.frontends.cli.bar import progress_bar
from mlwheel.frontends.cli.faults import Faults
from mlwheel.wheel import open_wheel

_FILES_SHOWN, _PARTS_SHOWN = 10, 4


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_run)
    parser.add_argument("wheels", nargs="+", type=Path, metavar="WHEEL")
    parser.add_argument("--json", action="store_true", help="print every part of every file")


def _run(args: argparse.Namespace) -> int:
    results, faults = [], Faults()
    for path in args.wheels:
        with faults.reported():
            with open_wheel(path) as wheel, blame(path), progress_bar() as progress:
                sizes = measure(wheel, progress)
            if args.json:
                results.append({"wheel": path.name} | sizes.to_json())
            else:
                show(f"{path.name}: {size(sizes.total)}", *_lines(sizes))
    if results:
        print(json.dumps(results, indent=2))
    return faults.status


def _lines(sizes: Sizes) -> Iterator[str]:
    def row(value: int, text: str) -> str:
        return f"  {size(value):>10} {value / sizes.total:4.0%}  {text}"

    yield "parts"
    yield from (row(value, kind) for kind, value in sizes.parts.items())
    yield "files"
    for file in sizes.files[:_FILES_SHOWN]:
        yield row(file.parts.total(), file.name)
        if len(file.parts) > 1:
            parts = file.parts.most_common(_PARTS_SHOWN)
            yield " " * 21 + ", ".join(f"{kind} {size(value)}" for kind, value in parts)
    if rest := sizes.files[_FILES_SHOWN:]:
        yield row(sum(file.parts.total() for file in rest), count(len(rest), "more file"))
    if sizes.remedies:
        yield "to save"
        yield from (row(value, remedy) for remedy, value in sizes.remedies.items())
