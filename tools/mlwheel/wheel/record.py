"""RECORD: the name, hash and size of every file."""

import csv
import io
from collections.abc import Iterable

from mlwheel.base.errors import InputError, refusing
from mlwheel.formats.zip import Member
from mlwheel.wheel.files import WheelFile

_STRONG_HASHES = {"sha256", "sha384", "sha512", "sha3_256", "sha3_384", "sha3_512", "blake2b"}


def join_record(content: bytes, members: Iterable[Member]) -> tuple[list[WheelFile], list[str]]:
    """Gives each member its hash, and lists the names that have no member."""
    rows = _parse(content)
    files = []
    for member in members:
        name = member.name
        if name not in rows:
            raise InputError(f"it has no hash for {name}")
        _, digest, size = rows.pop(name)
        if not digest.startswith("sha256=") or digest[-1].isspace():
            digest = _normal_digest(name, digest)
        if size != str(member.size) and size.strip() not in ("", str(member.size)):
            raise InputError(f"it states {size.strip()} bytes for {name}, which has {member.size}")
        files.append(WheelFile(member, digest))
    unhashed = ("/", "/RECORD", "/RECORD.jws", "/RECORD.p7s")
    return files, [name for name in rows if not name.endswith(unhashed)]


def _normal_digest(name: str, stated: str) -> str:
    algorithm, _, value = stated.strip().partition("=")
    digest = f"{algorithm.lower()}={value}"
    if algorithm.lower() not in _STRONG_HASHES:
        raise InputError(f"the hash of {name} is not sha256 or stronger: {digest}")
    return digest


def dump_record(name: str, files: Iterable[WheelFile]) -> bytes:
    rows = [(member.name, digest, str(member.size)) for member, digest in files] + [(name, "", "")]
    text = "\n".join(map(",".join, rows)) + "\n"
    # csv is four times as slow, and needed only if something has to be quoted.
    if '"' in text or text.count(",") + text.count("\n") + text.count("\r") != 3 * len(rows):
        quoted = io.StringIO()
        csv.writer(quoted, lineterminator="\n").writerows(rows)
        text = quoted.getvalue()
    return text.encode()


def _parse(content: bytes) -> dict[str, list[str]]:
    rows = {}
    with refusing("it is not UTF-8 CSV ({error})", UnicodeError, csv.Error):
        reader = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
        for row in reader:
            if len(row) == 3 and row[1].strip():
                rows[row[0].replace("\\", "/")] = row
            elif len(row) != 3 and "".join(row).strip():
                raise InputError(f"line {reader.line_num} is not 'name,hash,size'")
    return rows
