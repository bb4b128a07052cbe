"""How the command's time and memory grow with the members, and with a library's size."""

from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import chain
from pathlib import Path

from benchmarks.cost import Cost
from benchmarks.report import Report
from benchmarks.setting import Setting
from mlwheel.base.progress import Progress
from mlwheel.formats.zip import FAST, Deflater
from mlwheel.wheel import Packer, WheelFile, open_wheel, write_wheel

SCALE = 10
# What the machine's noise may add to a cost that grows as the input does.
_NOISE = 1.1
_MEMBERS = 10_000
_LIBRARY = "tensorflow/libtensorflow_framework.so.2"


def scale(setting: Setting, report: Report) -> None:
    shapes = [(_MEMBERS, 1), (SCALE * _MEMBERS, 1), (_MEMBERS, SCALE)]
    # In another process, because a job's peak memory starts from that of this one.
    with ProcessPoolExecutor(1) as maker:
        wheels = {
            f"{members} headers, {copies} times the library": maker.submit(
                _part_of_tensorflow, setting, members, copies
            ).result()
            for members, copies in shapes
        }
    for command, option in (("retag", "--build-tag=1"), ("repair", "--layout=cuda12")):
        small, many, large = report.compare(
            f"mlwheel {command} on a growing input",
            {name: setting.ours(command, wheel, option) for name, wheel in wheels.items()},
        )
        check_time("members", small, many, report)
        check_time("library", small, large, report)
        report.at_most("more members, times the memory", many.peak_mib / small.peak_mib, SCALE)
        report.at_most("a larger library, peak MiB", large.peak_mib, 128)


def check_time(what: str, small: Cost, large: Cost, report: Report) -> None:
    ratio = large.wall / small.wall
    report.at_most(f"at {SCALE} times the {what}, times the wall time", ratio, SCALE * _NOISE)


def _part_of_tensorflow(setting: Setting, members: int, copies: int) -> Path:
    """Its headers, repeated under other names, and one library with itself appended."""
    path = setting.folder / f"{members}-{copies}" / setting.tensorflow.name
    path.parent.mkdir()
    with (
        open_wheel(setting.tensorflow) as wheel,
        (path.parent / "spool").open("w+b") as spool,
        closing(Deflater(level=FAST)) as deflater,
    ):
        packer = Packer(spool, deflater.deflate)
        content = chain.from_iterable(wheel.files[_LIBRARY].content() for _ in range(copies))
        files = [file for name, file in wheel.files.items() if name.startswith(wheel.dist_info)]
        files += [packer.pack(_LIBRARY, content), *_headers(wheel.files.values(), members)]
        write_wheel(path, wheel.identity, files, packer, Progress())
    return path


def _headers(files: Iterable[WheelFile], count: int) -> list[WheelFile]:
    some = [file for file in files if file.name.endswith(".h")][:1000]
    return [file.moved(f"copy{n}/{file.name}") for n in range(count // len(some)) for file in some]
