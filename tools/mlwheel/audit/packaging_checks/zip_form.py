"""`archive` and `pypi`: zip files that we can read, and that an installer or PyPI will not."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator

from mlwheel.audit import Check, Finding, Subject
from mlwheel.audit.zip_strictness import Irregularity, irregularities

_RETAG = "`mlwheel retag` writes a plain one"
_HASH_AND_SIZE = re.compile(r"([a-z0-9_]+=[^,]*)?,[0-9]*")


def check(subject: Subject) -> Iterator[Finding]:
    wheel = subject.wheel
    name, record = wheel.path.name, f"{wheel.dist_info}/RECORD"
    for kind in irregularities(subject.archive):
        fault, first, *others = kind.value
        fix = "Rename that member" if kind is Irregularity.CONTROL_IN_NAME else _RETAG
        if subject.options.pypi and "PyPI" in (first, *others):
            yield Finding(Check.PYPI, name, f"PyPI refuses a zip with {fault}. {fix}", "zip")
        elif first != "PyPI":
            yield Finding(Check.ARCHIVE, name, f"{first} refuses a zip with {fault}. {fix}", "zip")
    if cause := _fault_in_record(subject.archive, record):
        yield Finding(Check.ARCHIVE, record, f"{cause}. `mlwheel retag` writes it anew")


def _fault_in_record(archive: zipfile.ZipFile, name: str) -> str:
    """Our own reader is more lenient, so that a retag can fix the file."""
    try:
        text = archive.read(name).decode("utf-8-sig")
    except (zipfile.BadZipFile, NotImplementedError, KeyError, UnicodeError) as error:
        return f"pip cannot read it ({error})"
    for row in csv.reader(io.StringIO(text, newline="")):
        if not row:
            return "it has a blank line, on which pip crashes"
        if not _HASH_AND_SIZE.fullmatch(",".join(row[1:])):
            return f"installers cannot read its row {','.join(row)!r}"
    return ""
