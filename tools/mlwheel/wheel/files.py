"""A member together with its RECORD hash: reading one with checks, and making a new one."""

import base64
import hashlib
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from zlib_ng import zlib_ng

from mlwheel import archive, limits
from mlwheel.archive import Member, Span
from mlwheel.errors import InputError, blame, writing_in

_WORTH_A_THREAD = 64 << 20


@dataclass(frozen=True, slots=True)
class WheelFile:
    member: Member
    digest: str
    """As in RECORD: `sha256=...`."""

    @property
    def name(self) -> str:
        return self.member.name

    def moved(self, name: str, executable: bool | None = None) -> "WheelFile":
        executable = self.member.executable if executable is None else executable
        return replace(self, member=replace(self.member, name=name, executable=executable))

    def head(self, size: int) -> bytes:
        with blame(self.name):
            return archive.peek(self.member, size)

    def content(self) -> Iterator[bytes]:
        """The file's bytes. Raises after the last if they differ from the CRC or from RECORD."""
        algorithm, _, stated = self.digest.partition("=")
        digest = hashlib.new(algorithm)
        with blame(self.name):
            blocks = archive.inflate(self.member)
            for block in _ahead(blocks) if self.member.size > _WORTH_A_THREAD else blocks:
                digest.update(block)
                yield block
            # Some builders pad the hash, or write it in hexadecimal.
            if stated.rstrip("=") not in (_encode(digest.digest()), digest.hexdigest()):
                actual = f"{algorithm}={_encode(digest.digest())}"
                raise InputError(f"its hash is {actual}, and RECORD states {self.digest}")

    def read(self) -> bytes:
        return b"".join(self.content())

    def sha256(self) -> str:
        """In hexadecimal. RECORD's usual form saves reading the file."""
        if stated := re.fullmatch(r"sha256=([\w-]{43})=?", self.digest):
            return base64.urlsafe_b64decode(f"{stated[1]}=").hex()
        return replace(self, digest=digest_of(self.content())).sha256()

    def read_text_file(self) -> bytes:
        with blame(self.name):
            limits.TEXT_SIZE.check(self.member.size)
        return self.read()

    @contextmanager
    def spooled(
        self, folder: Path | None = None, on_block: Callable[[int], None] = lambda _: None
    ) -> Iterator[IO[bytes]]:
        """The content in a file without a name, for a reader that seeks all over it."""
        with (
            writing_in(folder or tempfile.gettempdir()),
            tempfile.TemporaryFile(dir=folder) as copy,
        ):
            for block in self.content():
                on_block(copy.write(block))
            copy.flush()
            yield copy


@dataclass(frozen=True)
class Packer:
    """Compresses new members onto the end of a spool file, where they wait for the writer."""

    spool: IO[bytes]
    deflate: Callable[[Iterable[bytes]], Iterable[bytes]] | None
    """None stores members as they are."""

    def pack(self, name: str, content: Iterable[bytes], *, executable: bool = False) -> WheelFile:
        digest = hashlib.sha256()
        crc = size = 0

        def measured() -> Iterator[bytes]:
            nonlocal crc, size
            for block in content:
                digest.update(block)
                crc = zlib_ng.crc32(block, crc)
                size += len(block)
                yield block

        start = self.spool.tell()
        self.spool.writelines(self.deflate(measured()) if self.deflate else measured())
        self.spool.flush()
        stored = Span(self.spool.fileno(), start, self.spool.tell() - start)
        member = Member(name, executable, self.deflate is not None, crc, size, stored)
        return WheelFile(member, f"sha256={_encode(digest.digest())}")

    def repack(self, file: WheelFile) -> WheelFile:
        return self.pack(file.name, file.content(), executable=file.member.executable)


def from_disk(name: str, file: IO[bytes]) -> WheelFile:
    """An executable member that is read from an open file, with no copy."""
    digest, crc = hashlib.sha256(), 0
    for block in blocks_of(file):
        digest.update(block)
        crc = zlib_ng.crc32(block, crc)
    member = Member(name, True, False, crc, file.tell(), Span(file.fileno(), 0, file.tell()))
    return WheelFile(member, f"sha256={_encode(digest.digest())}")


def blocks_of(stream: IO[bytes]) -> Iterator[bytes]:
    stream.seek(0)
    return iter(lambda: stream.read(archive.BLOCK_SIZE), b"")


def _ahead(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Inflates the next block while the caller hashes and writes this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = pool.submit(next, blocks, None)
            yield block


def digest_of(content: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for block in content:
        digest.update(block)
    return f"sha256={_encode(digest.digest())}"


def _encode(digest: bytes) -> str:
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")
