"""`ml_wheel` on jaxlib's files, beside the tools that it replaces."""

import os
import shutil
import zipfile
from contextlib import closing
from dataclasses import astuple
from functools import partial
from pathlib import Path

from benchmarks.cost import Cost
from benchmarks.growth import SCALE, check_time
from benchmarks.report import Report
from benchmarks.setting import Setting
from benchmarks.workspace import Workspace

# A build compresses every file, with zlib-ng.
_MOST_GROWTH = 1.025


def pack(setting: Setting, report: Report) -> None:
    with closing(Workspace(setting.folder)) as workspace:
        tree, large_tree = _add_jaxlib(setting, workspace), workspace.add_package("many")
        for number in range(SCALE):
            shutil.copytree(tree / "jaxlib", large_tree / f"copy{number}", copy_function=os.link)
        peer, cold, large = report.compare(
            "jaxlib from its unpacked tree",
            {
                "wheel pack": setting.job("wheel", "pack", tree),
                "ml_wheel, cold actions": partial(workspace.build_cold, "one"),
                f"ml_wheel, cold, {SCALE} times the files": partial(workspace.build_cold, "many"),
            },
        )
    size = setting.jaxlib.stat().st_size
    report.at_least("times faster", peer.wall / cold.wall, 1.5)
    report.within_limits("ml_wheel", cold, size, _MOST_GROWTH)
    check_time("files", cold, large, report)
    report.within_limits("at that size", large, SCALE * size, _MOST_GROWTH)


def rebuild(setting: Setting, report: Report) -> None:
    with closing(Workspace(setting.folder)) as workspace:
        tree = _add_jaxlib(setting, workspace)

        def with_auditwheel(source: Path) -> Cost:
            built = workspace.build_after_edit("one", "plain", source)
            repair = setting.job(
                "auditwheel", "repair", "-w", ".", *workspace.wheels("one", "plain")
            )
            wall, cpu, peak, size = astuple(repair())
            return Cost(built.wall + wall, built.cpu + cpu, peak, size)

        for source in (tree / "jaxlib/version.py", tree.parent / "count.cc"):
            peer, ours = report.compare(
                f"A rebuild after a line is added to {source.name}",
                {
                    "py_wheel, then auditwheel repair": partial(with_auditwheel, source),
                    "ml_wheel": partial(workspace.build_after_edit, "one", "wheel", source),
                },
            )
            report.at_least("times faster", peer.wall / ours.wall, 4)


def _add_jaxlib(setting: Setting, workspace: Workspace) -> Path:
    tree = workspace.add_package("one")
    with zipfile.ZipFile(setting.jaxlib) as archive:
        archive.extractall(tree)
    return tree
