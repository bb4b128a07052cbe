"""Strips, edits, hashes and compresses one native file, ready for assembly to copy."""

import os
import posixpath
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from mlwheel.base.errors import InputError, blame
from mlwheel.base.text import as_warnings
from mlwheel.formats.linkage import Edit
from mlwheel.formats.native import NativeFile
from mlwheel.formats.symbol_names import unmatched
from mlwheel.formats.zip import Deflater, Member, Span
from mlwheel.frontends.actions.index import Index
from mlwheel.frontends.actions.json_files import convert, load, save
from mlwheel.frontends.actions.request import RelinkRequest
from mlwheel.systems import HEAD_SIZE, System
from mlwheel.wheel import Packer, WheelFile
from mlwheel.wheel.files import blocks_of, digest_of
from mlwheel.write.natives import edit_native

# Some linkers export these whatever they are told.
_FROM_THE_LINKER = {"__bss_start", "_edata", "_end", "_fini", "_init"}
# Besides its name, an export has a row in three tables: of symbols, of hashes and of versions.
_EXPORT_SIZE = 24 + 4 + 2


@dataclass(frozen=True)
class BlobFacts:
    crc: int
    deflated: bool
    digest: str
    executable: bool
    size: int
    slices: Sequence[Any]
    """The system's NativeFiles, for the audit."""
    unlisted_exports: list[str]
    hiding_saves: int
    """The bytes that the other exports of an extension take, if it could be a `binary`."""

    def natives(self, system: System) -> list[NativeFile]:
        return [convert(system.file_type, one) for one in self.slices]


@dataclass(frozen=True)
class Packed:
    """The action's outputs: a member's stored bytes, and their `BlobFacts`."""

    blob: Path
    facts: Path

    def opened(self, name: str, open_files: ExitStack) -> WheelFile:
        blob, facts = open_files.enter_context(self.blob.open("rb")), load(BlobFacts, self.facts)
        stored = Span(blob.fileno(), 0, self.blob.stat().st_size)
        member = Member(name, facts.executable, facts.deflated, facts.crc, facts.size, stored)
        return WheelFile(member, facts.digest)


@dataclass(frozen=True)
class PackSettings:
    compress: bool
    index: Path
    relink: RelinkRequest
    strip: str
    """The tool, or "" to keep the symbols."""
    system: System


@dataclass(frozen=True)
class PackRequest(Packed, PackSettings):
    member: str
    source: Path
    exports: tuple[str, ...] = ()
    could_be_hidden: bool = False
    needed: Edit | None = None
    earlier: Packed | None = None
    """The same member of an earlier wheel of the matrix."""


def run(request: PackRequest) -> str:
    system, member = request.system, request.member
    slices: Sequence[NativeFile] = ()
    extra, warnings, saved = [], [], 0
    with request.source.open("rb") as source, blame(request.source), ExitStack() as stack:
        head = source.read(HEAD_SIZE)
        content: IO[bytes] = source
        if system.is_native(head) and (slices := system.read(source, quickly=True)):
            # First, because strip lays a file out anew and has damaged files that were edited.
            if request.strip and all(one.may_be_stripped for one in slices):
                content = _stripped(request, stack)
            index = load(Index, request.index)
            relink = index.relink(member, request.relink.for_member(member, request.needed))
            if outcome := edit_native(content, member, relink, index.plan.context(system)):
                content, warnings = outcome.applied_to(content), [outcome.warning]
            if request.exports:
                extra = unmatched({*system.exports(content)} - _FROM_THE_LINKER, request.exports)
            slices = system.read(content)
            if request.could_be_hidden and slices[0].entry_points:
                others = {*system.exports(content)} - {*_FROM_THE_LINKER, *slices[0].entry_points}
                saved = sum(len(name) + 1 + _EXPORT_SIZE for name in others)
        file = _copied(content, request, stack) or _compressed(content, request)
    executable, stored = is_executable(member, head, system), file.member
    facts = BlobFacts(
        stored.crc, stored.deflated, file.digest, executable, stored.size, slices, extra, saved
    )
    save(facts, request.facts)
    return as_warnings(filter(None, warnings))


def _stripped(request: PackRequest, stack: ExitStack) -> IO[bytes]:
    scratch = stack.enter_context(tempfile.TemporaryDirectory(dir=request.blob.parent))
    # A Mach-O file is signed again, under its name.
    output = Path(scratch, posixpath.basename(request.member))
    run_strip(request.strip, request.system.strip_options, request.source, output)
    return stack.enter_context(output.open("rb"))


def is_executable(member: str, head: bytes, system: System) -> bool:
    """Goes by content. Bazel marks every output executable, and does not track a source's mode."""
    is_script = head.startswith(b"#!") and not member.endswith((".py", ".pyi"))
    return is_script or system.is_native(head) or member.startswith(".data/scripts/")


def _copied(content: IO[bytes], request: PackRequest, stack: ExitStack) -> WheelFile | None:
    if request.earlier:
        file = request.earlier.opened(request.member, stack)
        if (file.member.deflated, file.digest) == (request.compress, digest_of(blocks_of(content))):
            shutil.copyfile(request.earlier.blob, request.blob)
            return file
    return None


def _compressed(content: IO[bytes], request: PackRequest) -> WheelFile:
    with request.blob.open("wb") as blob, closing(Deflater()) as deflater:
        packer = Packer(blob, deflater.deflate if request.compress else None)
        return packer.pack(request.member, blocks_of(content))


def run_strip(tool: str, options: Sequence[str], source: Path, output: Path) -> None:
    command = [tool, *options, "-o", str(output), str(source)]
    # GNU strip writes the time into a PE file.
    variables = {**os.environ, "SOURCE_DATE_EPOCH": "0"}
    result = subprocess.run(command, capture_output=True, text=True, check=False, env=variables)
    if result.returncode:
        reason = " ".join(result.stderr.split())
        raise InputError(f"{tool} failed ({reason}). Set `strip = False` to ship it as it is")
