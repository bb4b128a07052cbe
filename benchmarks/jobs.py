"""The benchmarks, each with its peer and its targets."""

import os
import shutil
import sys
import zipfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import on_system_libraries
from benchmarks.cost import Cost, measure
from benchmarks.report import Report
from benchmarks.workspace import Workspace
from mlwheel.native.layout import load_layout
from mlwheel.progress import Progress
from mlwheel.wheel import Packer, open_wheel, write_wheel

_SCALE = 10
# What the machine's noise may add to a cost that grows as the input does.
_NOISE = 1.1


@dataclass(frozen=True)
class Setting:
    tensorflow: Path
    jaxlib: Path
    patchelf: Path
    folder: Path
    """Empty, and deleted afterwards."""

    def job(self, module: str, *arguments: str | Path) -> Callable[[], Cost]:
        return partial(measure, [sys.executable, "-m", module, *arguments], self.folder)

    def ours(self, command: str, wheel: Path, *options: str) -> Callable[[], Cost]:
        return self.job("mlwheel", command, wheel, "--output=.", *options)


def retag(setting: Setting, report: Report) -> None:
    # `wheel tags` writes beside its input.
    wheel = Path(shutil.copy(setting.tensorflow, setting.folder))
    peer, ours = report.compare(
        "A build tag on TensorFlow",
        {
            "wheel tags": setting.job("wheel", "tags", "--build=1", wheel),
            "mlwheel retag": setting.ours("retag", wheel, "--build-tag=1"),
        },
    )
    report.at_least("times faster", peer.wall / ours.wall, 30)
    report.within_limits("retag", ours, wheel.stat().st_size)


def repair(setting: Setting, report: Report) -> None:
    wheel, folders = setting.tensorflow, ["tensorflow", *load_layout("cuda12").directories]
    full = partial(setting.ours, "repair", wheel, "--layout=cuda12")
    peer, whole, part = report.compare(
        "Repair of TensorFlow",
        {
            "unzip, patchelf, zip": setting.job(
                "benchmarks.patchelf_repair", setting.patchelf, wheel, wheel.name, *folders
            ),
            "mlwheel repair": full(),
            "mlwheel repair --only": full("--only=*/libtensorflow_framework.so.2"),
        },
    )
    report.at_least("times faster", peer.wall / whole.wall, 4)
    report.at_least("times less CPU", peer.cpu / whole.cpu, 2.5)
    report.at_least("--only, times faster", peer.wall / part.wall, 20)
    report.within_limits("repair", whole, wheel.stat().st_size)
    report.within_limits("--only", part, wheel.stat().st_size)


def bundle(setting: Setting, report: Report) -> None:
    wheel = on_system_libraries.make_wheel(setting.folder)
    os.environ["PATH"] += f":{setting.patchelf.parent}"
    peer, ours = report.compare(
        "Bundling libcurl, libsystemd, libmpc and libisl",
        {
            "auditwheel repair": setting.job("auditwheel", "repair", "-w", ".", wheel),
            "mlwheel repair --bundle": setting.ours("repair", wheel, "--bundle"),
        },
    )
    report.at_least("times faster", peer.wall / ours.wall, 3)
    report.at_most("bundle, peak MiB", ours.peak_mib, 128)


def audit(setting: Setting, report: Report) -> None:
    for name, wheel, target in [
        ("TensorFlow", setting.tensorflow, 15),
        ("jaxlib", setting.jaxlib, 1),
    ]:
        # Both wheels are published with faults, which would end the run.
        waivers = "--waive=search-path=published", "--waive=dlopen=published"
        peer, ours = report.compare(
            f"Audit of {name}",
            {
                "auditwheel show": setting.job("auditwheel", "show", wheel),
                "mlwheel audit": setting.job("mlwheel", "audit", wheel, *waivers),
            },
        )
        report.at_least("times faster", peer.wall / ours.wall, target)
        report.within_limits("audit", ours, wheel.stat().st_size)


def pack(setting: Setting, report: Report) -> None:
    with closing(Workspace(setting.folder)) as workspace:
        tree, large_tree = workspace.add_package("one"), workspace.add_package("many")
        with zipfile.ZipFile(setting.jaxlib) as archive:
            archive.extractall(tree)
        for number in range(_SCALE):
            shutil.copytree(tree / "jaxlib", large_tree / f"copy{number}", copy_function=os.link)
        peer, cold, edited, large = report.compare(
            "jaxlib from its unpacked tree",
            {
                "wheel pack": setting.job("wheel", "pack", tree),
                "ml_wheel, cold actions": partial(workspace.build_cold, "one"),
                "ml_wheel, after editing a .py file": partial(workspace.build_after_edit, "one"),
                f"ml_wheel, cold, {_SCALE} times the files": partial(workspace.build_cold, "many"),
            },
        )
    report.at_least("cold, times faster", peer.wall / cold.wall, 1.5)
    report.at_least("after an edit, times faster", peer.wall / edited.wall, 4)
    report.within_limits("ml_wheel", cold, setting.jaxlib.stat().st_size)
    _check_growth(report, cold, large, setting.jaxlib)


def scale(setting: Setting, report: Report) -> None:
    large = _multiplied(setting.jaxlib, setting.folder)
    for command in ("retag", "repair"):
        costs = report.compare(
            f"mlwheel {command} on a growing input",
            {
                name: setting.ours(command, wheel, "--build-tag=1")
                for name, wheel in {"jaxlib": setting.jaxlib, f"{_SCALE} times that": large}.items()
            },
        )
        _check_growth(report, costs[0], costs[1], setting.jaxlib)


def _check_growth(report: Report, small: Cost, large: Cost, wheel: Path) -> None:
    what = f"at {_SCALE} times the input"
    report.at_most(f"{what}, times the wall time", large.wall / small.wall, _SCALE * _NOISE)
    report.within_limits(what, large, _SCALE * wheel.stat().st_size)


def _multiplied(path: Path, folder: Path) -> Path:
    """The wheel with each package file repeated under other names."""
    with open_wheel(path) as wheel, (folder / "spool").open("w+b") as spool:
        files = list(wheel.files.values())
        package = [file for file in files if not file.name.startswith(wheel.dist_info)]
        files += [file.moved(f"copy{n}/{file.name}") for n in range(1, _SCALE) for file in package]
        write_wheel(folder / path.name, wheel.identity, files, Packer(spool, None), Progress())
    return folder / path.name


BENCHMARKS = {job.__name__: job for job in (retag, repair, bundle, audit, pack, scale)}
