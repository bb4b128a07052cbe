"""Reads every member once: checks it against its CRC and hash, and takes the facts of ELF files."""

import io
import os
import posixpath
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from mlwheel import elf
from mlwheel.audit import variants
from mlwheel.audit.checks.archive import FIX
from mlwheel.audit.facts import Facts
from mlwheel.audit.subject import Finding, Native, Options
from mlwheel.errors import InputError, blame
from mlwheel.progress import Progress
from mlwheel.wheel import Wheel, WheelFile

_MOST_THREADS = 4
# Smaller members are read whole, and on one thread: several would fight over Python's lock.
_SMALL = 1 << 20


def read_contents(
    wheel: Wheel, known: Mapping[str, Native], options: Options, progress: Progress
) -> tuple[dict[str, Native], list[Finding]]:
    """The native files, and the damage that was found. `known` members are not read."""
    files = [file for name, file in wheel.files.items() if name not in known]
    files.sort(key=lambda file: -file.member.size)
    progress.begin("auditing", sum(file.member.size for file in files))
    batches = [[file] for file in files if file.member.size > _SMALL]
    batches.insert(1, [file for file in files if file.member.size <= _SMALL])

    reader = _Reader(progress)
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_THREADS)) as pool:
        try:
            list(pool.map(reader.read, batches))
        finally:
            reader.stop.set()
    natives = dict(sorted({**known, **reader.natives}.items()))
    natives = {name: native for name, native in natives.items() if name in wheel.files}
    if not reader.damage:
        natives |= _variants(wheel, natives, reader.natives, options)
    return natives, sorted(reader.damage, key=lambda finding: finding.file)


class _StoppedError(Exception):
    """The user has interrupted, or another thread has failed."""


class _Reader:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self.natives: dict[str, Native] = {}
        self.damage: list[Finding] = []
        self.stop = threading.Event()

    def read(self, files: list[WheelFile]) -> None:
        for file in files:
            try:
                self._read(file)
            except InputError as error:
                self.damage.append(Finding("archive", file.name, f"{error.reason}. {FIX}"))

    def _read(self, file: WheelFile) -> None:
        if file.member.size <= _SMALL:
            content = file.read()
            self._advance(len(content))
            if elf.is_loadable(content[: elf.HEAD_SIZE]):
                self.natives[file.name] = Native(Facts.of(elf.Image(io.BytesIO(content))))
        elif elf.is_loadable(file.head(elf.HEAD_SIZE)):
            with file.spooled(None, self._advance) as copy:
                self.natives[file.name] = Native(Facts.of(elf.Image(copy)))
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
