"""Edits the native files of a finished wheel, several at a time."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from mlwheel import elf
from mlwheel.errors import InputError, blame
from mlwheel.globs import matches
from mlwheel.native.relink import Neighbours, Relink, check_only, plan_edit, uses_rpath
from mlwheel.progress import Progress
from mlwheel.wheel import Packer, Wheel, WheelFile
from mlwheel.wheel.files import blocks_of


@dataclass(frozen=True)
class Repair:
    relink: Relink = field(default_factory=Relink)
    only: tuple[str, ...] = ()
    may_match_nothing: bool = False


@dataclass(frozen=True)
class Repaired:
    file: WheelFile
    """The same file as before, unless the linkage has changed."""
    before: elf.Linkage
    after: elf.Linkage
    added_bytes: int = 0


def repair_files(
    wheel: Wheel, repair: Repair, packers: Sequence[Packer], scratch: Path, progress: Progress
) -> list[Repaired]:
    """Works on as many files at once as there are `packers`."""
    selected = _natives(f for f in wheel.files.values() if matches(f.name, repair.only or ["*"]))
    libraries = _natives(f for f in wheel.files.values() if ".so" in f.name.rpartition("/")[2])
    neighbours = Neighbours.among((file.name for file in libraries), uses_rpath=False)
    crew = _Crew(packers, scratch, progress)

    # Which kind of search path a file gets as its first depends on all the others. Rather than
    # inflate everything twice, such files wait for a second round.
    progress.begin("repairing", 2 * sum(file.member.size for file in selected))
    first = crew.each(selected, lambda f: crew.repair(f, repair.relink, neighbours, may_wait=True))
    done = [result for result in first if isinstance(result, Repaired)]
    if waiting := [result for result in first if isinstance(result, WheelFile)]:
        has_rpath = any(uses_rpath(result.before) for result in done)
        if repair.only and not has_rpath:
            others = _natives(f for f in wheel.files.values() if not matches(f.name, repair.only))
            progress.begin("reading the other files", sum(file.member.size for file in others))
            has_rpath = any(crew.each(others, crew.has_rpath))
        neighbours = replace(neighbours, uses_rpath=has_rpath)
        progress.begin("adding search paths", 2 * sum(file.member.size for file in waiting))
        second = crew.each(waiting, lambda f: crew.repair(f, repair.relink, neighbours))
        done += [result for result in second if isinstance(result, Repaired)]

    _check_matched(wheel, repair, [result.file.name for result in done])
    return sorted(done, key=lambda result: result.file.name)


def _natives(files: Iterable[WheelFile]) -> list[WheelFile]:
    return [file for file in files if elf.is_loadable(file.head(elf.HEAD_SIZE))]


def _check_matched(wheel: Wheel, repair: Repair, names: list[str]) -> None:
    check_only(repair.only, names)
    if names or repair.may_match_nothing:
        return
    if wheel.identity.platform.startswith(("macosx", "win")):
        raise InputError(f"it is for {wheel.identity.platform}, and only ELF files can be repaired")
    raise InputError("it holds no dynamic ELF file, so there is nothing to repair")


class _StoppedError(Exception):
    """Another file has failed, or the user has interrupted."""


class _Crew:
    """Threads that each take a file from inflating to compressing."""

    def __init__(self, packers: Sequence[Packer], scratch: Path, progress: Progress) -> None:
        self._size = len(packers)
        self._idle: queue.SimpleQueue[Packer] = queue.SimpleQueue()
        for packer in packers:
            self._idle.put(packer)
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

    def repair(
        self, file: WheelFile, relink: Relink, neighbours: Neighbours, *, may_wait: bool = False
    ) -> Repaired | WheelFile | None:
        """Returns None for a static file, and the file itself if it must wait."""
        with self._opened(file) as image:
            if not image.is_dynamic:
                return None
            before, edit = image.linkage, plan_edit(image, file.name, relink, neighbours)
            is_first_path = edit.runpath and not (before.rpath or before.runpath)
            if may_wait and is_first_path and not relink.path_tag:
                return file
            edited = elf.apply_edit(image, edit)
            if edited is None:
                self._progress.advance(file.member.size)
                return Repaired(file, before, before)
            packer = self._idle.get()
            try:
                content = self._watched(blocks_of(edited))
                new = packer.pack(file.name, content, executable=file.member.executable)
            finally:
                self._idle.put(packer)
        return Repaired(new, before, edit.applied_to(before), new.member.size - file.member.size)

    @contextmanager
    def _opened(self, file: WheelFile) -> Iterator[elf.Image]:
        with file.spooled(self._scratch, self._advance) as copy, blame(file.name):
            yield elf.Image(copy)

    def _watched(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        for block in blocks:
            self._advance(len(block))
            yield block

    def _advance(self, size: int) -> None:
        if self._stop.is_set():
            raise _StoppedError
        self._progress.advance(size)
