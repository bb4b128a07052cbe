"""One wheel in, one wheel out."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from mlwheel.archive import Deflater
from mlwheel.errors import blame, writing_in
from mlwheel.progress import Progress
from mlwheel.rewrite.repair import Repair, Repaired, repair_files
from mlwheel.rewrite.retag import retag_files
from mlwheel.wheel import Identity, Packer, Stamp, Wheel, WheelFile, write_wheel

# Inflating a file takes one thread, so a few go at once to keep the compressor fed.
_MOST_FILES_AT_ONCE = 4
_MOST_GROWTH = 0.024


@dataclass(frozen=True)
class Rewrite:
    wheel: Wheel
    identity: Identity
    output: Path
    repair: Repair | None
    stamp: Stamp = field(default_factory=Stamp)
    siblings: tuple[str, ...] = ()


def rewrite(job: Rewrite, progress: Progress, threads: int | None = None) -> list[Repaired]:
    """Writes the new wheel, and returns what was done to each native file that was selected."""
    folder = job.output.parent
    with writing_in(folder), ExitStack() as stack, blame(job.wheel.path):
        fast, thorough = (
            stack.enter_context(closing(Deflater(threads, thorough=choice)))
            for choice in (False, True)
        )

        def new_packer(deflater: Deflater) -> Packer:
            # Beside the output, since /tmp may be memory. Without a name, a kill leaves nothing.
            return Packer(stack.enter_context(tempfile.TemporaryFile(dir=folder)), deflater)

        repaired = []
        if job.repair:
            packers = [new_packer(fast) for _ in range(min(fast.threads, _MOST_FILES_AT_ONCE))]
            repaired = repair_files(job.wheel, job.repair, packers, folder, progress)
        packer = new_packer(thorough)
        files = job.wheel.files | _no_larger(
            job.wheel, [r.file for r in repaired], packer, progress
        )
        stamped = job.stamp.applied_to(files.values(), job.identity.version, packer)
        renamed = retag_files(job.wheel, stamped, job.identity, job.siblings, packer)
        write_wheel(job.output, job.identity, renamed, packer, progress)
    return repaired


def _no_larger(
    wheel: Wheel, repaired: list[WheelFile], packer: Packer, progress: Progress
) -> dict[str, WheelFile]:
    """Where fast compression has cost too much size, compresses the worst files again."""

    def growth(file: WheelFile) -> int:
        return file.member.stored.size - wheel.files[file.name].member.stored.size

    def watched(file: WheelFile) -> Iterator[bytes]:
        progress.begin("compressing further", file.member.size)
        for block in file.content():
            progress.advance(len(block))
            yield block

    files = {file.name: file for file in repaired}
    stored = sum(file.member.stored.size for file in wheel.files.values())
    excess = sum(map(growth, repaired)) - _MOST_GROWTH * stored
    for file in sorted(repaired, key=growth, reverse=True):
        if excess > 0 and growth(file) > 0:
            files[file.name] = packer.pack(
                file.name, watched(file), executable=file.member.executable
            )
            excess -= growth(file) - growth(files[file.name])
    return files
