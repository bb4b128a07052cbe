"""RECORD: the name, hash and size of every file."""

import csv
import io
from collections.abc import Iterable

from mlwheel.archive import Member
from mlwheel.errors import InputError
from mlwheel.wheel.files import WheelFile

_STRONG_HASHES = {"sha256", "sha384", "sha512", "sha3_256", "sha3_384", "sha3_512", "blake2b"}


def join_record(content: bytes, members: Iterable[Member]) -> tuple[list[WheelFile], list[str]]:
    """Gives each member its hash, and lists the names that have no member."""
    rows = _parse(content)
    files = []
    for member in members:
        if member.name not in rows:
            raise InputError(f"it has no hash for {member.name}")
        digest, size = rows.pop(member.name)
        if digest.partition("=")[0] not in _STRONG_HASHES:
            raise InputError(f"the hash of {member.name} is not sha256 or stronger: {digest}")
        if size and size != str(member.size):
            raise InputError(f"it states {size} bytes for {member.name}, which has {member.size}")
        files.append(WheelFile(member, digest))
    unhashed = ("/", "/RECORD", "/RECORD.jws", "/RECORD.p7s")
    return files, [name for name in rows if not name.endswith(unhashed)]


def dump_record(name: str, files: Iterable[WheelFile]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows((file.name, file.digest, file.member.size) for file in files)
    writer.writerow((name, "", ""))
    return text.getvalue().encode()


def _parse(content: bytes) -> dict[str, tuple[str, str]]:
    rows = {}
    try:
        reader = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
        for row in reader:
            if len(row) == 3 and row[1].strip():
                algorithm, _, value = row[1].strip().partition("=")
                rows[row[0].replace("\\", "/")] = (f"{algorithm.lower()}={value}", row[2].strip())
            elif len(row) != 3 and "".join(row).strip():
                raise InputError(f"line {reader.line_num} is not 'name,hash,size'")
    except (UnicodeError, csv.Error) as error:
        raise InputError(f"it is not UTF-8 CSV ({error})") from None
    return rows
