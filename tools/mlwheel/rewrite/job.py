"""One wheel in, one wheel out."""

import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from mlwheel.archive import Deflater
from mlwheel.errors import blame
from mlwheel.progress import Progress
from mlwheel.rewrite.repair import Repair, Repaired, repair_files
from mlwheel.rewrite.retag import retag_files
from mlwheel.wheel import Identity, Packer, Wheel, write_wheel

# Inflating a file takes one thread, so a few go at once to keep the compressor fed.
_MOST_FILES_AT_ONCE = 4


@dataclass(frozen=True)
class Rewrite:
    wheel: Wheel
    identity: Identity
    output: Path
    repair: Repair | None


def rewrite(job: Rewrite, progress: Progress, threads: int | None = None) -> list[Repaired]:
    """Writes the new wheel, and returns what was done to each native file that was selected."""
    folder = job.output.parent
    with ExitStack() as stack, blame(job.wheel.path):
        deflater = stack.enter_context(closing(Deflater(threads)))

        def new_packer() -> Packer:
            # Beside the output, since /tmp may be memory. Without a name, a kill leaves nothing.
            return Packer(stack.enter_context(tempfile.TemporaryFile(dir=folder)), deflater)

        repaired = []
        if job.repair:
            packers = [new_packer() for _ in range(min(deflater.threads, _MOST_FILES_AT_ONCE))]
            repaired = repair_files(job.wheel, job.repair, packers, folder, progress)
        files = job.wheel.files | {result.file.name: result.file for result in repaired}
        packer = new_packer()
        renamed = retag_files(job.wheel, files.values(), job.identity, packer)
        write_wheel(job.output, job.identity, renamed, packer, progress)
    return repaired
