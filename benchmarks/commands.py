"""The command on published wheels, each job with its peer, its floor and its targets."""

import shutil
from pathlib import Path

from benchmarks import on_system_libraries
from benchmarks.report import Report
from benchmarks.setting import Setting
from mlwheel.providers.layout import load_layout

_NATIVE = "*.so*"


def retag(setting: Setting, report: Report) -> None:
    # `wheel tags` writes beside its input.
    wheel = Path(shutil.copy(setting.tensorflow, setting.folder))
    peer, ours, _ = report.compare(
        "A build tag on TensorFlow",
        {
            "wheel tags": setting.job("wheel", "tags", "--build=1", wheel),
            "mlwheel retag": setting.ours("retag", wheel, "--build-tag=1"),
            **setting.copy_floor(wheel),
        },
    )
    report.at_least("times faster", peer.wall / ours.wall, 60)
    report.within_limits("retag", ours, wheel.stat().st_size)


def repair(setting: Setting, report: Report) -> None:
    of_cuda = (folder for one in load_layout("cuda12").packages for folder in one.directories)
    wheel, folders = setting.tensorflow, ["tensorflow", *dict.fromkeys(of_cuda)]
    one = "*/libtensorflow_framework.so.2"
    peer, whole, part, *_ = report.compare(
        "Repair of TensorFlow",
        {
            "unzip, patchelf, zip": setting.script(
                "patchelf_repair.py", setting.patchelf, wheel, wheel.name, *folders
            ),
            "mlwheel repair": setting.ours("repair", wheel, "--layout=cuda12"),
            "mlwheel repair --only": setting.ours(
                "repair", wheel, "--layout=cuda12", f"--only={one}"
            ),
            **setting.copy_floor(wheel),
            **setting.read_floor(wheel, _NATIVE),
            **setting.read_floor(wheel, one),
        },
    )
    report.at_least("times faster", peer.wall / whole.wall, 10)
    report.at_least("times less CPU", peer.cpu / whole.cpu, 7)
    report.at_least("--only, times faster", peer.wall / part.wall, 30)
    report.within_limits("repair", whole, wheel.stat().st_size)
    report.within_limits("--only", part, wheel.stat().st_size)


def torch(setting: Setting, report: Report) -> None:
    wheel, library, tag = setting.torch, "torch/lib/libtorch_cpu.so", "linux_x86_64"
    edit = "editwheel", "edit", wheel, "--output=edited.whl"
    peer, ours, *_ = report.compare(
        "The RUNPATH of libtorch_cpu.so in torch's CPU wheel",
        {
            "editwheel": setting.job(*edit, "--set-runpath", library, "$ORIGIN:$ORIGIN/../../more"),
            "mlwheel repair --only": setting.ours(
                "repair", wheel, f"--only={library}", "--add-runpath=more"
            ),
            **setting.copy_floor(wheel),
            **setting.read_floor(wheel, library),
        },
    )
    report.at_least("times faster", peer.wall / ours.wall, 4)
    report.within_limits("repair", ours, wheel.stat().st_size)
    peer, ours, _ = report.compare(
        "The platform tag of that wheel",
        {
            "editwheel": setting.job(*edit, f"--platform-tag={tag}"),
            "mlwheel retag": setting.ours("retag", wheel, f"--platform-tag={tag}"),
            **setting.copy_floor(wheel),
        },
    )
    report.at_least("times faster", peer.wall / ours.wall, 1)


def bundle(setting: Setting, report: Report) -> None:
    wheel = on_system_libraries.make_wheel(setting.folder)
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
        ("TensorFlow", setting.tensorflow, 20),
        ("jaxlib", setting.jaxlib, 1),
    ]:
        # Both wheels are published with faults, which would end the run.
        waivers = "--waive=search-path=published", "--waive=dlopen=published"
        peer, ours, _ = report.compare(
            f"Audit of {name}",
            {
                "auditwheel show": setting.job("auditwheel", "show", wheel),
                "mlwheel audit": setting.job("mlwheel", "audit", wheel, *waivers),
                **setting.read_floor(wheel, _NATIVE),
            },
        )
        report.at_least("times faster", peer.wall / ours.wall, target)
        report.within_limits("audit", ours, wheel.stat().st_size)
