"""The checks that only macOS has."""

from collections import Counter
from collections.abc import Iterator

from mlwheel.audit import Check, Finding, Severity, Subject
from mlwheel.base.advice import advice
from mlwheel.base.text import count
from mlwheel.formats.macho import MachOFile
from mlwheel.systems.context import PACKAGE
from mlwheel.systems.macos import edits, tags

_REPAIR = "`mlwheel repair` fixes that"
# dyld refuses these faults in a file that was linked with such an SDK, or a later one.
_NEEDS_A_UUID, _NEEDS_NO_REPEATS = (12, 0), (26, 0)


def check(subject: Subject) -> Iterator[Finding]:
    for member, file in subject.files_of(MachOFile).items():
        severity = subject.severity_in(member)
        yield from _platform(subject, member, file)
        yield from _paths(subject, member, file)
        if edits.needs_signing(file) and not file.signature:
            message = "Apple silicon runs no code without a signature. `mlwheel repair` signs it"
            yield Finding(Check.SIGNATURE, member, message, file.cpu, severity)
        if not file.build_id and file.sdk_version >= _NEEDS_A_UUID:
            message = "it has no LC_UUID, so dyld refuses it. Link it without -no_uuid"
            yield Finding(Check.LOADING, member, message, "LC_UUID", severity)
        for need, times in Counter(file.linkage.needed).items():
            if times > 1 and file.sdk_version >= _NEEDS_NO_REPEATS:
                message = f"it needs {need} twice, so dyld refuses it. Link it to that once"
                yield Finding(Check.LOADING, member, message, need, severity)
        for need, provider in subject.walk.files[member].outside.items():
            if provider is PACKAGE and edits.is_unknown_to_its_package(need, subject.context):
                message = (
                    f"it needs {need}, and a required package has its own under another name. "
                    f"{advice(command='`mlwheel repair --bundle`', rule='`bundle = True`')} "
                    "leads it to that one"
                )
                yield Finding(Check.NEEDED, member, message, need, severity)


def _platform(subject: Subject, member: str, file: MachOFile) -> Iterator[Finding]:
    platform, severity = subject.wheel.identity.platform, subject.severity_in(member)
    if file.built_for != subject.system.name:
        message = f"it is built for {file.built_for}. Build it for macOS"
        yield Finding(Check.PLATFORM_TAG, member, message, file.built_for, severity)
    elif (needed := file.oldest_version) > (oldest := tags.promises(platform)[file.cpu]):
        version = "{}.{}".format(*needed)
        message = (
            f"its {file.cpu} code needs macOS {version}, and the tag {platform} admits an older "
            "one. Raise the tag, or build with a lower -mmacosx-version-min"
        )
        # From 11 on, no tag can name a minor version.
        severity = "warning" if needed[0] == oldest[0] > 10 else severity
        yield Finding(Check.PLATFORM_TAG, member, message, version, severity)


def _paths(subject: Subject, member: str, file: MachOFile) -> Iterator[Finding]:
    linkage, user = file.linkage, subject.walk.files[member].user
    texts = [*linkage.rpath, *linkage.needed, linkage.soname or ""]
    if leaks := [text for text in texts if subject.context.is_build_leak(text, user)]:
        cause = f"its load commands have {count(len(leaks), 'Bazel path')}, such as {leaks[0]}"
        yield Finding(Check.SEARCH_PATH, member, f"{cause}. {_REPAIR}", leaks[0])
    severity: Severity = "error" if file.sdk_version >= _NEEDS_NO_REPEATS else "warning"
    for entry, times in Counter(e for e in linkage.rpath if e not in leaks).items():
        if times > 1:
            cause = f"it has the run path {entry} twice, which dyld refuses in new files"
            yield Finding(Check.SEARCH_PATH, member, f"{cause}. {_REPAIR}", entry, severity)
        if not (entry.startswith("@") or edits.is_of_the_system(f"{entry}/")):
            cause = f"it has the run path {entry}, which depends on the user's machine"
            message = f"{cause}. Start it at @loader_path, or waive it if that is meant"
            yield Finding(Check.SEARCH_PATH, member, message, entry, subject.options.absolute_paths)
