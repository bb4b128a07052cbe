"""`archive` and `pypi`: zip files that we can read, and that an installer or PyPI will not."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator

from mlwheel.audit import Check, Finding, Subject
from mlwheel.formats.zip import irregularities
from mlwheel.formats.zip.strictness import Irregularity

_RETAG = "`mlwheel retag` writes a plain one"
# uv finds some of these only in a wheel that it downloads.
_REFUSED_BY = {
    Irregularity.DATA_BEFORE: ("uv", "PyPI"),
    Irregularity.DATA_BETWEEN: ("uv", "PyPI"),
    Irregularity.DATA_AFTER: ("uv", "PyPI"),
    Irregularity.ZEROS_AFTER: ("PyPI",),
    Irregularity.DESCRIPTORS: ("PyPI",),
    Irregularity.STORED_DESCRIPTORS: ("uv", "PyPI"),
    Irregularity.MEMBER_COMMENTS: ("PyPI",),
    Irregularity.BINARY_COMMENT: ("uv",),
    Irregularity.DUPLICATES: ("PyPI",),
    Irregularity.CONTROL_IN_NAME: ("PyPI",),
    Irregularity.NAME_ENCODING: ("PyPI",),
    Irregularity.HEADERS: ("uv", "PyPI"),
    Irregularity.CRC_OR_METHOD: ("uv",),
    Irregularity.EXTRA_FIELD: ("uv", "PyPI"),
    Irregularity.EXTRA_PADDING: ("PyPI",),
    Irregularity.FLAGS: ("pip",),
    Irregularity.END_RECORD: ("uv", "PyPI"),
}
_HASH_AND_SIZE = re.compile(r"([a-z0-9_]+=[^,]*)?,[0-9]*")


def check(subject: Subject) -> Iterator[Finding]:
    wheel = subject.wheel
    name, record = wheel.path.name, f"{wheel.dist_info}/RECORD"
    for fault in irregularities(subject.archive):
        first, *_ = refusers = _REFUSED_BY[fault]
        fix = "Rename that member" if fault is Irregularity.CONTROL_IN_NAME else _RETAG
        if subject.options.pypi and "PyPI" in refusers:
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
