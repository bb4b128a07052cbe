"""A torch extension with CUB kernels, beside torch's `BuildExtension` and `auditwheel repair`."""

import shutil
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.build_extension import BuildExtension
from benchmarks.cost import Cost
from benchmarks.report import Report
from benchmarks.setting import Job, Setting
from benchmarks.workspace import Workspace, add_line, checkout

_PYTHONS = ("3.11", "3.12", "3.13")
_RELEASES = ("2.11.0", "2.12.0")
_PACKAGE = "project"
_MODULE = """
cuda = use_extension("@rules_ml_wheel//rules:extensions.bzl", "cuda")
cuda.release(version = "13.0")
torch = use_extension("@rules_ml_wheel//rules:extensions.bzl", "torch")
[torch.release(version = release, build = "cu130") for release in {releases}]
toolchains = use_extension("@rules_ml_wheel//rules:extensions.bzl", "toolchains")
toolchains.manylinux(glibc = "2_28")
use_repo(toolchains, "manylinux_toolchains")
register_toolchains("@manylinux_toolchains//:all")
"""
_ONE_RELEASE = f"--@rules_ml_wheel//rules/settings:torch_abis={_RELEASES[0]}"
# A kernel with torch's headers, one without them, and Python.
_EDITS = {"csrc/sums.cu": 3, "csrc/sort.cu": 3, "ranks/__init__.py": 20}
# For a job of under a second, and for one that is close to its peer.
_MORE_RUNS = 7
_PEER = "BuildExtension, then auditwheel repair"


def matrix(setting: Setting, report: Report) -> None:
    """Only the cold matrix."""
    kernels(setting, report, is_whole=False)


def kernels(setting: Setting, report: Report, *, is_whole: bool = True) -> None:
    with closing(Workspace(setting.folder, _MODULE.format(releases=list(_RELEASES)))) as ours:
        project = shutil.copytree(checkout() / "benchmarks/ranks", ours.root / _PACKAGE)
        (project / "BUILD.in").rename(project / "BUILD.bazel")
        (project / "setup.py.in").rename(project / "setup.py")
        ours.bypass_launcher()
        ours.analyse(_PACKAGE, "all")
        peer = BuildExtension(
            setting.folder / "peer", project, ours.repositories, _PYTHONS, _RELEASES
        )
        everything = [(python, release) for python in _PYTHONS for release in _RELEASES]

        def cold(target: str, *flags: str) -> Cost:
            ours.analyse(_PACKAGE, target, *flags)
            return ours.build_anew(_PACKAGE, target, *flags)

        def peer_after_edit(source: Path) -> Cost:
            add_line(source)
            return peer.build(everything)

        def compare(title: str, theirs: Job, own: Job, goal: float, runs: int = 1) -> None:
            jobs = {_PEER: theirs, "ml_wheel_matrix": own}
            slow, fast = report.compare(title, jobs, runs)
            report.at_least("times faster", slow.wall / fast.wall, goal)

        if is_whole:
            first = partial(peer.build_cold, everything[:1])
            compare("One wheel, cold", first, partial(cold, "one", _ONE_RELEASE), 1, _MORE_RUNS)
        whole = partial(peer.build_cold, everything)
        compare("Three Pythons and two torch releases, cold", whole, partial(cold, "all"), 2.5)
        for path, goal in _EDITS.items() if is_whole else ():
            # The peer goes first, so its edit is also the one that we build.
            edited = partial(peer_after_edit, project / path)
            runs = _MORE_RUNS if path.endswith(".py") else 1
            own = partial(ours.build, _PACKAGE, "all")
            compare(f"After an edit to {path}", edited, own, goal, runs)
