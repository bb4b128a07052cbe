"""Where a wheel's compressed bytes go, and what would save them."""

import math
import tempfile
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import IO, Any

from mlwheel.base.errors import blame, writing_in
from mlwheel.base.progress import Progress
from mlwheel.base.threads import MOST_FILES_AT_ONCE, cores, in_threads
from mlwheel.formats import gpu_code
from mlwheel.formats import zip as archive
from mlwheel.formats.parts import DEBUG, EXPORTS, LEFT_OVER, SYMBOLS, Part
from mlwheel.systems import HEAD_SIZE, System, system_of
from mlwheel.wheel import Wheel, WheelFile

_COPIES, _HOST, _OTHER = "copies of other files", "host code and data", "files that are not native"
_STEPS_PER_FILE, _SHORTEST_STEP, _LONGEST_STEP = 2048, 32, 1 << 14
# Each package needs its own __init__.py.
_SMALLEST_COPY = 4096
_SAMPLES_PER_WHEEL, _SAMPLE_SIZE = 12, 1 << 19

# What to do, and the parts that it removes.
_REMEDIES = {
    "strip the native files": (DEBUG, SYMBOLS),
    "hide the symbols that no other file needs (at most)": (EXPORTS,),
    "ship each file once": (_COPIES,),
    "drop the machine code in __nv_relfatbin, as `rdc = True` does": (LEFT_OVER,),
}
_COMPRESSING = "compress the CUDA code with nvcc's --compress-mode=size (an estimate)"


@dataclass(frozen=True)
class FileSize:
    name: str
    parts: Counter[str]
    compression_saves: int = 0


@dataclass(frozen=True)
class Sizes:
    """All are compressed bytes, and every table has its largest entry first."""

    total: int
    files: list[FileSize]

    @property
    def parts(self) -> dict[str, int]:
        parts: Counter[str] = Counter()
        for file in self.files:
            parts.update(file.parts)
        parts["RECORD and the zip file's headers"] = self.total - parts.total()
        return dict((+parts).most_common())

    @property
    def remedies(self) -> dict[str, int]:
        parts = self.parts
        saved = Counter({_COMPRESSING: sum(file.compression_saves for file in self.files)})
        for remedy, kinds in _REMEDIES.items():
            saved[remedy] = sum(parts.get(kind, 0) for kind in kinds)
        return {remedy: size for remedy, size in saved.most_common() if size * 1000 >= self.total}

    def to_json(self) -> dict[str, Any]:
        files = {file.name: dict(file.parts.most_common()) for file in self.files}
        return {"size": self.total, "parts": self.parts, "remedies": self.remedies, "files": files}


def measure(wheel: Wheel, progress: Progress) -> Sizes:
    system, contents = system_of(wheel.identity.platform), set()
    files, natives = [], []
    for file in wheel.files.values():
        is_copy = file.digest in contents and file.member.size >= _SMALLEST_COPY
        contents.add(file.digest)
        if not is_copy and system.is_native(file.head(HEAD_SIZE)):
            natives.append(file)
        else:
            kind = _COPIES if is_copy else _OTHER
            files.append(FileSize(file.name, Counter({kind: file.member.stored.size})))

    natives.sort(key=lambda file: -file.member.size)
    progress.begin("reading", sum(file.member.size for file in natives))
    total = wheel.path.stat().st_size
    work = partial(_native, system, total / _SAMPLES_PER_WHEEL)
    files += in_threads(work, natives, min(cores(), MOST_FILES_AT_ONCE), progress)
    files.sort(key=lambda file: (-file.parts.total(), file.name))
    return Sizes(total, files)


class _Costs:
    """Inflates a member in short steps, and notes how far each took it."""

    def __init__(self, member: archive.Member, copy: IO[bytes], advance: Callable[[int], None]):
        self._stored, self._offsets = array("Q", [0]), array("Q", [0])
        step = min(max(member.stored.size // _STEPS_PER_FILE, _SHORTEST_STEP), _LONGEST_STEP)
        for read, block in archive.inflate_in_steps(member, step):
            advance(copy.write(block))
            if read != self._stored[-1]:
                self._stored.append(read)
                self._offsets.append(0)
            self._offsets[-1] = copy.tell()
        copy.flush()

    def of(self, extent: range) -> int:
        return self._before(extent.stop) - self._before(extent.start)

    def _before(self, offset: int) -> int:
        index = bisect_left(self._offsets, offset, 1, len(self._offsets) - 1)
        start, stop = self._offsets[index - 1 : index + 1]
        low, high = self._stored[index - 1 : index + 1]
        return low + (high - low) * (min(offset, stop) - start) // (stop - start)


def _native(
    system: System, spacing: float, file: WheelFile, advance: Callable[[int], None]
) -> FileSize:
    with blame(file.name), writing_in(tempfile.gettempdir()), tempfile.TemporaryFile() as copy:
        costs = _Costs(file.member, copy, advance)
        parts, sizes = list(_apart(system.parts(copy))), Counter[str]()
        for part in parts:
            sizes[part.kind] += costs.of(part.extent)
        sizes[_HOST] = file.member.stored.size - sizes.total()
        plain = [part.extent for part in parts if part.is_plain_cuda]
        return FileSize(file.name, +sizes, _compression_saves(copy, plain, costs, spacing))


def _apart(parts: Iterator[Part]) -> Iterator[Part]:
    """A damaged file's parts may overlap."""
    end = 0
    for part in sorted(parts, key=lambda part: part.extent.start):
        if part.extent and part.extent.start >= end:
            end = part.extent.stop
            yield part


def _compression_saves(copy: IO[bytes], extents: list[range], costs: _Costs, spacing: float) -> int:
    """From samples, about one for each `spacing` bytes that the code takes in the wheel."""
    ends = list(accumulate(map(costs.of, extents)))
    if not any(ends):
        return 0
    samples = math.ceil(ends[-1] / spacing)
    picks = Counter(bisect_left(ends, ends[-1] * (n + 0.5) / samples) for n in range(samples))
    share = 0.0
    for index, times in picks.items():
        sample = extents[index][:_SAMPLE_SIZE]
        copy.seek(sample.start)
        smaller = gpu_code.size_if_compressed(copy.read(len(sample)))
        share += times / samples * (1 - smaller / max(costs.of(sample), 1))
    return max(round(ends[-1] * share), 0)
