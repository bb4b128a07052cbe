"""`search-path`, `executable-stack` and `text-relocations`."""

from collections.abc import Iterator

from mlwheel.audit import Check, Finding, Subject
from mlwheel.base.text import count
from mlwheel.formats.elf import ElfFile
from mlwheel.systems import search_path

_REPAIR = "Repairing the wheel drops such entries"


def check(subject: Subject) -> Iterator[Finding]:
    for member, facts in subject.files_of(ElfFile).items():
        for entries in (facts.linkage.rpath, facts.linkage.runpath):
            yield from _search_path(subject, member, entries)
        if facts.executable_stack:
            message = (
                "it asks for an executable stack, which glibc 2.41 refuses to dlopen. "
                "Link it with -Wl,-z,noexecstack"
            )
            yield Finding(Check.EXECUTABLE_STACK, member, message)
        if facts.text_relocations:
            message = "it has text relocations, which SELinux refuses. Compile all of it with -fPIC"
            yield Finding(Check.TEXT_RELOCATIONS, member, message)


def _search_path(subject: Subject, member: str, entries: tuple[str, ...]) -> Iterator[Finding]:
    place = search_path.folder_of(member), set(map(search_path.folder_of, subject.files))
    if leaks := [entry for entry in entries if search_path.is_build_leak(entry, *place)]:
        message = f"its search path has {count(len(leaks), 'Bazel path')}, such as {leaks[0]}"
        is_used = search_path.reached(leaks[:1], place[0]) & place[1]
        fix = "The wheel ships that folder: move its libraries to another" if is_used else _REPAIR
        yield Finding(Check.SEARCH_PATH, member, f"{message}. {fix}", leaks[0])
    if entries == ("",):
        # glibc ignores a path that is empty as a whole.
        yield Finding(
            Check.SEARCH_PATH, member, f"its search path is empty. {_REPAIR}", "", "warning"
        )
    elif "" in entries:
        message = "its search path has an empty entry, which means the current directory"
        yield Finding(Check.SEARCH_PATH, member, f"{message}. {_REPAIR}")
    for entry in search_path.cleaned(entries):
        if search_path.is_absolute(entry):
            message = (
                f"its search path has {entry}, which depends on the user's machine. "
                "Start it at $ORIGIN, or waive it if that is meant"
            )
            yield Finding(Check.SEARCH_PATH, member, message, entry, subject.options.absolute_paths)
        elif search_path.is_relative(entry):
            message = f"its search path has {entry}, which depends on the current directory"
            yield Finding(Check.SEARCH_PATH, member, f"{message}. Start it at $ORIGIN", entry)
