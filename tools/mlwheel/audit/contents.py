"""Reads every member once: checks its CRC and hash, and takes the facts of native files."""

import io
import posixpath
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import IO, Generic, TypeVar

from mlwheel.audit import variants
from mlwheel.audit.checks.archive import FIX
from mlwheel.audit.facts import Facts
from mlwheel.audit.subject import Finding, Native, Options
from mlwheel.base.errors import InputError, blame
from mlwheel.base.host import cores
from mlwheel.base.progress import Progress
from mlwheel.formats import elf
from mlwheel.formats.binary import Binary
from mlwheel.native.systems import Format
from mlwheel.wheel import Wheel, WheelFile

_T = TypeVar("_T")
_MOST_THREADS = 4
# Smaller members are read whole, and on one thread: several would fight over Python's lock.
_SMALL = 1 << 20


def read_contents(
    wheel: Wheel, known: Mapping[str, Native], options: Options, progress: Progress
) -> tuple[dict[str, Native], list[Finding]]:
    """The native files, and the damage that was found. `known` members are not read."""
    files = [file for name, file in wheel.files.items() if name not in known]
    reader = _Reader(progress, elf.is_loadable, lambda file: Native(Facts.of(elf.Image(file))))
    reader.read_all(files)
    natives = dict(sorted({**known, **reader.natives}.items()))
    natives = {name: native for name, native in natives.items() if name in wheel.files}
    if not reader.damage:
        natives |= _variants(wheel, natives, reader.natives, options)
    return natives, reader.damage


def read_binaries(
    wheel: Wheel, form: Format, progress: Progress
) -> tuple[dict[str, list[Binary]], list[Finding]]:
    """The same for Windows or macOS."""
    # pefile maps the file, so it must be on disk.
    reader = _Reader(progress, form.is_loadable, form.read, needs_a_file=True)
    reader.read_all(list(wheel.files.values()))
    return {name: found for name, found in sorted(reader.natives.items()) if found}, reader.damage


class _StoppedError(Exception):
    """The user has interrupted, or another thread has failed."""


class _Reader(Generic[_T]):
    def __init__(
        self,
        progress: Progress,
        is_native: Callable[[bytes], bool],
        facts_of: Callable[[IO[bytes]], _T],
        *,
        needs_a_file: bool = False,
    ) -> None:
        self._progress, self._is_native, self._facts_of = progress, is_native, facts_of
        self._needs_a_file = needs_a_file
        self.natives: dict[str, _T] = {}
        self.damage: list[Finding] = []
        self.stop = threading.Event()

    def read_all(self, files: list[WheelFile]) -> None:
        files.sort(key=lambda file: -file.member.size)
        self._progress.begin("auditing", sum(file.member.size for file in files))
        batches = [[file] for file in files if file.member.size > _SMALL]
        batches.insert(1, [file for file in files if file.member.size <= _SMALL])
        with ThreadPoolExecutor(min(cores(), _MOST_THREADS)) as pool:
            try:
                list(pool.map(self.read, batches))
            finally:
                self.stop.set()
        self.damage.sort(key=lambda finding: finding.file)

    def read(self, files: list[WheelFile]) -> None:
        for file in files:
            try:
                self._read(file)
            except InputError as error:
                self.damage.append(Finding("archive", file.name, f"{error.reason}. {FIX}"))

    def _read(self, file: WheelFile) -> None:
        if file.member.size <= _SMALL and not self._needs_a_file:
            content = file.read()
            self._advance(len(content))
            if self._is_native(content[: elf.HEAD_SIZE]):
                self.natives[file.name] = self._facts_of(io.BytesIO(content))
        elif self._is_native(file.head(elf.HEAD_SIZE)):
            with file.spooled(None, self._advance) as copy:
                self.natives[file.name] = self._facts_of(copy)
        else:
            for block in file.content():
                self._advance(len(block))

    def _advance(self, size: int) -> None:
        if self.stop.is_set():
            raise _StoppedError
        self._progress.advance(size)


def _variants(
    wheel: Wheel, natives: Mapping[str, Native], candidates: Mapping[str, Native], options: Options
) -> Iterator[tuple[str, Native]]:
    bundled: dict[str, variants.Opener] = {
        posixpath.basename(member): wheel.files[member].spooled for member in natives
    }
    for member, native in candidates.items():
        facts = native.facts
        if release := variants.release_of(member, facts.entry_points):
            paths = (p for f in options.providers.get(release, ()) for p in Path(f).glob("*.so*"))
            libraries = {path.name: variants.opener(path) for path in paths} | bundled
            with blame(member):
                result = variants.resolve(
                    release, facts.unversioned_imports, facts.linkage.needed, libraries, bundled
                )
            yield member, replace(native, unresolved=result)
