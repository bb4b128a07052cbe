"""The one wheel writer, behind building, retagging and repairing alike."""

from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path

from mlwheel.base import limits
from mlwheel.base.errors import InputError
from mlwheel.base.files import folders_above
from mlwheel.base.progress import Progress
from mlwheel.formats import zip as archive
from mlwheel.wheel.files import Packer, WheelFile
from mlwheel.wheel.identity import Identity, is_dist_info
from mlwheel.wheel.record import dump_record


def write_wheel(
    path: Path, identity: Identity, files: Iterable[WheelFile], packer: Packer, progress: Progress
) -> None:
    """Adds RECORD to the files, and writes them sorted, with .dist-info last."""
    dist_info = f"{identity.dist_info}/"
    record = f"{dist_info}RECORD"
    ordered = sorted(files, key=attrgetter("member.name"))
    ordered.sort(key=lambda file: file.member.name.startswith(dist_info))
    # Nothing is written that could not be read again.
    limits.MEMBERS.check(len(ordered) + 1)
    limits.UNPACKED_SIZE.check(sum(file.member.size for file in ordered))
    check_names([file.member.name for file in ordered] + [record], identity.dist_info)
    ordered.append(packer.pack(record, [dump_record(record, ordered)]))
    progress.begin("writing", sum(file.member.stored.size for file in ordered))
    archive.write_archive(path, (file.member for file in ordered), progress.advance)


def check_names(names: list[str], dist_info: str) -> None:
    files: set[str] = set()
    for name in names:
        if name in files:
            raise InputError(f"two files would be stored as {name}")
        files.add(name)
    folders = folders_above(names)
    if both := files & folders:
        raise InputError(f"{min(both)} would be both a file and a folder")
    if others := set(filter(is_dist_info, folders)) - {dist_info}:
        raise InputError(f"{min(others)} would be a second .dist-info folder; leave it out")
