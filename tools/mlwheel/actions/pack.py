"""Strips, edits, hashes and compresses one native file, ready for assembly to copy."""

import json
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from typing import IO

from mlwheel import elf
from mlwheel.actions.request import Request, read_index, relink_for
from mlwheel.archive import Deflater, Member, Span
from mlwheel.audit.checks.exports import unlisted
from mlwheel.audit.facts import Facts
from mlwheel.elf import symbols
from mlwheel.errors import InputError, blame
from mlwheel.native.relink import relinked
from mlwheel.wheel import Packer, WheelFile
from mlwheel.wheel.files import blocks_of


def run(request: Request) -> None:
    member, source, blob = request["member"], Path(request["source"]), Path(request["blob"])
    with source.open("rb") as file:
        head = file.read(elf.HEAD_SIZE)
        with blame(source):
            # strip would drop what was appended to the file.
            can_strip = elf.is_loadable(head) and not elf.Image(file).payload
    with (
        blame(source),
        tempfile.TemporaryDirectory(dir=blob.parent) as scratch,
        closing(Deflater()) as deflater,
        blob.open("wb") as spool,
    ):
        # First, because strip lays a file out anew and has damaged files that were edited.
        if request["strip"] and can_strip:
            source = _stripped(request["strip"], source, Path(scratch, "stripped"))
        with source.open("rb") as file:
            content: IO[bytes] = file
            found = None
            if elf.is_loadable(head):
                relink = relink_for(member, request["relink"], request["needed"])
                neighbours = read_index(request["index"]).neighbours
                content = relinked(elf.Image(file), member, relink, neighbours) or file
                found = _for_the_audit(elf.Image(content), request["exports"])
            packer = Packer(spool, deflater if request["compress"] else None)
            packed = packer.pack(member, blocks_of(content), executable=is_executable(member, head))
    facts = {
        "crc": packed.member.crc,
        "deflated": packed.member.deflated,
        "digest": packed.digest,
        "elf": found,
        "executable": packed.member.executable,
        "size": packed.member.size,
    }
    Path(request["facts"]).write_text(json.dumps(facts))


def read_packed(member: str, blob: IO[bytes], facts_path: str) -> WheelFile:
    facts = json.loads(Path(facts_path).read_bytes())
    digest, _ = facts.pop("digest"), facts.pop("elf")
    stored = Span(blob.fileno(), 0, blob.seek(0, 2))
    return WheelFile(Member(name=member, stored=stored, **facts), digest)


def is_executable(member: str, head: bytes) -> bool:
    """Goes by content. Bazel marks every output executable, and does not track a source's mode."""
    is_script = head.startswith(b"#!") and not member.endswith((".py", ".pyi"))
    return is_script or elf.is_loadable(head) or member.startswith(".data/scripts/")


def _for_the_audit(image: elf.Image, exports: list[str]) -> dict[str, object]:
    extra = unlisted(symbols.exports(image), exports) if exports else []
    return {"facts": Facts.of(image).to_json(), "unlisted_exports": extra}


def _stripped(tool: str, source: Path, output: Path) -> Path:
    command = [tool, "--strip-unneeded", "-o", str(output), str(source)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        reason = " ".join(result.stderr.split())
        raise InputError(f"{tool} failed ({reason}). Set `strip = False` to ship it as it is")
    return output
