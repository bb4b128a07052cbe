"""Reads every member once: checks its CRC and hash, and takes the facts of native files."""

import io
from collections.abc import Callable, Iterable, Sequence

from mlwheel.base.errors import InputError
from mlwheel.base.progress import Progress
from mlwheel.base.threads import MOST_FILES_AT_ONCE, cores, in_threads
from mlwheel.formats.native import NativeFile
from mlwheel.systems.model import HEAD_SIZE, System
from mlwheel.wheel import WheelFile

# Smaller members are read whole, and on one thread: several would fight over Python's lock.
_SMALL = 1 << 20


def read_natives(
    system: System, members: Iterable[WheelFile], progress: Progress, *, quickly: bool = False
) -> tuple[dict[str, Sequence[NativeFile]], dict[str, str]]:
    """The native files, and what is wrong with each damaged member."""
    natives: dict[str, Sequence[NativeFile]] = {}
    damage: dict[str, str] = {}

    def read(batch: list[WheelFile], advance: Callable[[int], None]) -> None:
        for file in batch:
            try:
                if file.member.size <= _SMALL:
                    advance(len(content := file.read()))
                    if system.is_native(content[:HEAD_SIZE]):
                        natives[file.name] = system.read(io.BytesIO(content), quickly=quickly)
                elif system.is_native(file.head(HEAD_SIZE)):
                    with file.spooled(None, advance) as copy:
                        natives[file.name] = system.read(copy, quickly=quickly)
                else:
                    for block in file.content():
                        advance(len(block))
            except InputError as error:
                damage[file.name] = error.reason

    files = sorted(members, key=lambda file: -file.member.size)
    progress.begin("reading", sum(file.member.size for file in files))
    batches = [[file] for file in files if file.member.size > _SMALL]
    batches.insert(1, [file for file in files if file.member.size <= _SMALL])
    in_threads(read, batches, min(cores(), MOST_FILES_AT_ONCE), progress)
    return {name: natives[name] for name in sorted(natives) if natives[name]}, damage
