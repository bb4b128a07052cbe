"""Strips, edits, hashes and compresses one native file, ready for assembly to copy."""

import os
import posixpath
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from mlwheel.audit.checks.exports import unlisted
from mlwheel.audit.facts import Facts
from mlwheel.base.errors import InputError, blame
from mlwheel.formats import elf
from mlwheel.formats.elf import symbols
from mlwheel.formats.zip import Deflater, Member, Span
from mlwheel.frontends.actions.index import Index
from mlwheel.frontends.actions.json_files import load, save
from mlwheel.frontends.actions.request import RelinkRequest
from mlwheel.native.systems import MACOS, System
from mlwheel.wheel import Packer, WheelFile
from mlwheel.wheel.files import blocks_of, digest_of
from mlwheel.write import edit_native


@dataclass(frozen=True)
class ForTheAudit:
    facts: Facts
    unlisted_exports: list[str]


@dataclass(frozen=True)
class BlobFacts:
    crc: int
    deflated: bool
    digest: str
    elf: ForTheAudit | None
    executable: bool
    size: int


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
class PackRequest(Packed):
    compress: bool
    exports: list[str]
    index: Path
    member: str
    needed: elf.Edit | None
    relink: RelinkRequest
    source: Path
    strip: str
    """The tool, or "" to keep the symbols."""
    earlier: Packed | None = None
    """The same member of an earlier wheel of the matrix."""
    system: System | None = None
    """None for Linux."""


def run(request: PackRequest) -> None:
    with request.source.open("rb") as source, blame(request.source), ExitStack() as stack:
        head = source.read(elf.HEAD_SIZE)
        content: IO[bytes] = source
        audited = None
        if request.system:
            content = _for_other_system(request.system, request, source, head, stack)
        elif elf.is_loadable(head):
            image = elf.Image(source)
            # First, because strip lays a file out anew and has damaged files that were edited.
            # It would also drop what was appended to the file.
            if request.strip and not image.payload:
                image = elf.Image(_stripped(request, "--strip-unneeded", stack))
            index = load(Index, request.index)
            asked = request.relink.for_member(request.member, request.needed)
            relink = index.relink(request.member, asked)
            image = edit_native(image, request.member, relink, index.neighbours)
            extra = unlisted(symbols.exports(image), request.exports) if request.exports else []
            content, audited = image.stream, ForTheAudit(Facts.of(image), extra)
        file = _copied(content, request, stack) or _compressed(content, request)
    executable, member = is_executable(request.member, head, request.system), file.member
    facts = BlobFacts(member.crc, member.deflated, file.digest, audited, executable, member.size)
    save(facts, request.facts)


def _for_other_system(
    system: System, request: PackRequest, source: IO[bytes], head: bytes, stack: ExitStack
) -> IO[bytes]:
    """The edits depend on all of the wheel's files there, so assembly splices them in."""
    binaries = system.format.read(source) if system.format.is_loadable(head) else []
    for entry_point in request.exports[:1]:
        if not all(entry_point in one.entry_points for one in binaries):
            fix = "Define that with PyMODINIT_FUNC"
            raise InputError(f"it does not export {entry_point}, so Python cannot import it. {fix}")
    # Stripping would undo its maker's signature.
    if not (binaries and request.strip) or any(one.signature == "real" for one in binaries):
        return source
    return _stripped(request, "-S -x" if system is MACOS else "--strip-all", stack)


def _stripped(request: PackRequest, options: str, stack: ExitStack) -> IO[bytes]:
    scratch = stack.enter_context(tempfile.TemporaryDirectory(dir=request.blob.parent))
    # A Mach-O file is signed again, under its name.
    output = Path(scratch, posixpath.basename(request.member))
    run_strip(request.strip, options, request.source, output)
    return stack.enter_context(output.open("rb"))


def is_loadable(head: bytes, system: System | None) -> bool:
    return elf.is_loadable(head) or bool(system and system.format.is_loadable(head))


def is_executable(member: str, head: bytes, system: System | None) -> bool:
    """Goes by content. Bazel marks every output executable, and does not track a source's mode."""
    is_script = head.startswith(b"#!") and not member.endswith((".py", ".pyi"))
    return is_script or is_loadable(head, system) or member.startswith(".data/scripts/")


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


def run_strip(tool: str, options: str, source: Path, output: Path) -> None:
    command = [tool, *options.split(), "-o", str(output), str(source)]
    # GNU strip writes the time into a PE file.
    variables = {**os.environ, "SOURCE_DATE_EPOCH": "0"}
    result = subprocess.run(command, capture_output=True, text=True, check=False, env=variables)
    if result.returncode:
        reason = " ".join(result.stderr.split())
        raise InputError(f"{tool} failed ({reason}). Set `strip = False` to ship it as it is")
