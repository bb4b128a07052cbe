"""`archive`: names that the system's usual file system takes for one."""

from collections.abc import Iterator

from mlwheel.audit import Check, Finding, Subject
from mlwheel.base.files import folders_above
from mlwheel.systems import search_path


def check(subject: Subject) -> Iterator[Finding]:
    wheel, system = subject.wheel, subject.system
    if not system.ignores_case:
        return
    paths = {member: search_path.installed_path(member) or member for member in wheel.files}
    first: dict[str, str] = {}
    for member, path in paths.items():
        other = first.setdefault(system.folded(path), member)
        if paths[other] != path:
            is_same = wheel.files[other].digest == wheel.files[member].digest
            message = f"on {system.name} it is the same file as {other}. Rename one of the two"
            yield Finding(Check.ARCHIVE, member, message, other, "warning" if is_same else "error")
    for path in sorted(folders_above(first) & first.keys()):
        message = f"on {system.name} a folder of the wheel has that name too. Rename one of the two"
        yield Finding(Check.ARCHIVE, first[path], message)
