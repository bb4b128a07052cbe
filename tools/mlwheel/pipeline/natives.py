"""Edits native files: one for the pack action, or those of a plan, several at a time."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from mlwheel import elf
from mlwheel.errors import blame
from mlwheel.native.relink import Neighbours, Relink, relinked, uses_rpath
from mlwheel.pipeline.plan import WheelPlan
from mlwheel.progress import Progress
from mlwheel.wheel import Packer, WheelFile
from mlwheel.wheel.files import blocks_of


@dataclass(frozen=True)
class Edited:
    file: WheelFile
    """The same file as before, unless the linkage has changed."""
    before: elf.Linkage
    after: elf.Linkage
    added_bytes: int = 0


def edit_native(image: elf.Image, member: str, relink: Relink, neighbours: Neighbours) -> elf.Image:
    """The file as the wheel is to have it: `image` itself, or one that reads through it."""
    content = relinked(image, member, relink, neighbours)
    return elf.Image(content) if content else image


def edit_natives(
    plan: WheelPlan, packers: Sequence[Packer], scratch: Path, progress: Progress
) -> list[Edited]:
    """Works on as many files at once as there are `packers`."""
    pool = _EditorPool(packers, scratch, progress)
    selected = [plan.files[name] for name in plan.edits]

    # Which kind of search path a file gets as its first depends on all the others. Rather than
    # inflate everything twice to learn that, such files wait for a second round.
    progress.begin("repairing", 2 * sum(file.member.size for file in selected))
    first = pool.each(selected, lambda file: pool.edit(file, plan))
    done = [result for result in first if isinstance(result, Edited)]
    if waiting := [result for result in first if isinstance(result, WheelFile)]:
        has_rpath = any(uses_rpath(result.before) for result in done)
        if plan.unselected and not has_rpath:
            others = [file for file in plan.unselected if is_native(file)]
            progress.begin("reading the other files", sum(file.member.size for file in others))
            has_rpath = any(pool.each(others, pool.has_rpath))
        neighbours = replace(plan.neighbours, uses_rpath=has_rpath)
        settled = replace(plan, neighbours=neighbours, is_rpath_use_known=True)
        progress.begin("adding search paths", 2 * sum(file.member.size for file in waiting))
        second = pool.each(waiting, lambda file: pool.edit(file, settled))
        done += [result for result in second if isinstance(result, Edited)]
    return sorted(done, key=lambda result: result.file.name)


def is_native(file: WheelFile) -> bool:
    return elf.is_loadable(file.head(elf.HEAD_SIZE))


class _StoppedError(Exception):
    """Another file has failed, or the user has interrupted."""


class _EditorPool:
    """Threads that each take a file from inflating to compressing."""

    def __init__(self, packers: Sequence[Packer], scratch: Path, progress: Progress) -> None:
        self._size = len(packers)
        self._idle_packers: queue.SimpleQueue[Packer] = queue.SimpleQueue()
        for packer in packers:
            self._idle_packers.put(packer)
        self._scratch = scratch
        self._progress = progress
        self._stop = threading.Event()

    def each(self, files: list[WheelFile], work: Callable[[WheelFile], object]) -> list[object]:
        # The largest first: while it inflates on one core, the others keep the rest busy.
        files = sorted(files, key=lambda file: -file.member.size)
        pool = ThreadPoolExecutor(self._size)
        try:
            return [task.result() for task in as_completed(pool.submit(work, f) for f in files)]
        except BaseException:
            self._stop.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def has_rpath(self, file: WheelFile) -> bool:
        with self._opened(file) as image:
            return uses_rpath(image.linkage)

    def edit(self, file: WheelFile, plan: WheelPlan) -> Edited | WheelFile | None:
        """Returns None for a static file, and the file itself if it must wait."""
        relink = plan.edits[file.name]
        with self._opened(file) as old:
            if not old.is_dynamic:
                return None
            new = edit_native(old, file.name, relink, plan.neighbours)
            before, after = old.linkage, new.linkage
            is_first_path = after.runpath and not (before.rpath or before.runpath)
            if is_first_path and not (plan.is_rpath_use_known or relink.path_tag):
                return file
            if new is old:
                self._progress.advance(file.member.size)
                return Edited(file, before, after)
            packer = self._idle_packers.get()
            try:
                content = self._with_progress(blocks_of(new.stream))
                packed = packer.pack(file.name, content, executable=file.member.executable)
            finally:
                self._idle_packers.put(packer)
        return Edited(packed, before, after, new.size - old.size)

    @contextmanager
    def _opened(self, file: WheelFile) -> Iterator[elf.Image]:
        with file.spooled(self._scratch, self._advance) as copy, blame(file.name):
            yield elf.Image(copy)

    def _with_progress(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        for block in blocks:
            self._advance(len(block))
            yield block

    def _advance(self, size: int) -> None:
        if self._stop.is_set():
            raise _StoppedError
        self._progress.advance(size)
