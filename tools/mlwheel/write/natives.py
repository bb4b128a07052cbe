"""Edits native files: one for the pack action, or those of a plan, several at a time."""

import posixpath
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from mlwheel.base.errors import blame
from mlwheel.base.progress import Progress
from mlwheel.formats import elf
from mlwheel.formats.zip import Deflater, Piece, Unpacked
from mlwheel.native.relink import Neighbours, Relink, relinked, uses_rpath
from mlwheel.native.systems import MACOS, System, merged
from mlwheel.wheel import WheelFile
from mlwheel.wheel.files import pack_edit
from mlwheel.write.plan import WheelPlan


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
    plan: WheelPlan,
    deflater: Deflater,
    spools: Sequence[IO[bytes]],
    scratch: Path,
    progress: Progress,
) -> list[Edited]:
    """Works on as many files at once as there are `spools`, which take what is compressed."""
    pool = _EditorPool(deflater, spools, scratch, progress)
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

    def __init__(
        self, deflater: Deflater, spools: Sequence[IO[bytes]], scratch: Path, progress: Progress
    ) -> None:
        self._deflater, self._size = deflater, len(spools)
        self._idle_spools: queue.SimpleQueue[IO[bytes]] = queue.SimpleQueue()
        for spool in spools:
            self._idle_spools.put(spool)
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
        with self._opened(file) as (_, image):
            return uses_rpath(image.linkage)

    def edit(self, file: WheelFile, plan: WheelPlan) -> Edited | WheelFile | None:
        """Returns None for a static file, and the file itself if it must wait."""
        relink = plan.edits[file.name]
        if plan.system:
            return self._edit_as_settled(file, relink.needed, plan.system)
        with self._opened(file) as (content, old):
            if not old.is_dynamic:
                return None
            edited = relinked(old, file.name, relink, plan.neighbours)
            new = elf.Image(edited) if edited else old
            before, after = old.linkage, new.linkage
            is_first_path = after.runpath and not (before.rpath or before.runpath)
            if is_first_path and not (plan.is_rpath_use_known or relink.path_tag):
                return file
            if edited is None:
                self._progress.advance(file.member.size)
                return Edited(file, before, after)
            packed = self._packed(content, edited.pieces)
        return Edited(packed, before, after, new.size - old.size)

    def _edit_as_settled(self, file: WheelFile, edit: elf.Edit, system: System) -> Edited:
        with file.unpacked(self._scratch, self._advance) as content, blame(file.name):
            before = merged(system.format.read(content.file))
            pieces: list[Piece] = [range(file.member.size)]
            # A bundled DLL that needs no edit keeps its signature, and is only compressed.
            if system is MACOS or edit != elf.Edit():
                pieces = system.format.apply_edit(content.file, edit, posixpath.basename(file.name))
            packed = self._packed(content, pieces)
        return Edited(packed, before, edit.applied_to(before))

    def _packed(self, content: Unpacked, pieces: Sequence[Piece]) -> WheelFile:
        spool = self._idle_spools.get()
        try:
            return pack_edit(content, pieces, self._deflater, spool, self._advance)
        finally:
            self._idle_spools.put(spool)

    @contextmanager
    def _opened(self, file: WheelFile) -> Iterator[tuple[Unpacked, elf.Image]]:
        with file.unpacked(self._scratch, self._advance) as content, blame(file.name):
            yield content, elf.Image(content.file)

    def _advance(self, size: int) -> None:
        if self._stop.is_set():
            raise _StoppedError
        self._progress.advance(size)
