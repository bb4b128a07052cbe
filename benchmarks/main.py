"""Runs the benchmarks, and exits with 1 if a target is missed."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.cost import measure
from benchmarks.jobs import BENCHMARKS, Setting
from benchmarks.report import Report


def main() -> int:
    parser = argparse.ArgumentParser(prog="benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: {' '.join(BENCHMARKS)}")
    parser.add_argument("--runs", type=int, default=3, help="of each job; the median counts")
    for name in ("jaxlib", "programs", "tensorflow"):
        parser.add_argument(f"--{name}", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if unknown := set(args.names) - set(BENCHMARKS):
        parser.error(f"{min(unknown)} is none of: {', '.join(BENCHMARKS)}")

    report = Report(max(args.runs, 1))
    wheels = args.tensorflow.resolve(), args.jaxlib.resolve()
    patchelf = Path(args.programs.read_text(), "bin/patchelf")
    # Not in /tmp, which may be memory, and which Bazel's sandbox hides.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "rules_ml_wheel")
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        _compile_as_if_installed(Path(scratch))
        print(f"{len(os.sched_getaffinity(0))} cores; medians of {args.runs}")
        for name in args.names or BENCHMARKS:
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                BENCHMARKS[name](Setting(*wheels, patchelf, Path(folder)), report)
    print(f"\ntargets missed: {report.missed}")
    return int(report.missed > 0)


def _compile_as_if_installed(scratch: Path) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    for command in ("mlwheel repair", "mlwheel audit", "wheel", "auditwheel"):
        measure([sys.executable, "-m", *command.split(), "--help"], scratch)


if __name__ == "__main__":
    sys.exit(main())
