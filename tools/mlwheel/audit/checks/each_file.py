"""`platform-tag`, `signature` and `loading`: each file suits the tag, and is intact."""

import posixpath
from collections.abc import Iterator

from mlwheel.audit import Check, Finding, Subject
from mlwheel.base.globs import matches
from mlwheel.formats.native import NativeFile
from mlwheel.systems import HEAD_SIZE, SYSTEMS, System


def check(subject: Subject) -> Iterator[Finding]:
    system, platform = subject.system, subject.wheel.identity.platform
    for tag in platform.split("."):
        if tag != "any" and not system.cpus_of(tag):
            names = ", ".join(one.name for one in SYSTEMS.values())
            message = f"it is tagged {tag}, and the audit takes one of {names} alone"
            yield Finding(Check.PLATFORM_TAG, subject.wheel.path.name, message, tag)
    for member, native in subject.natives.items():
        cpus = " and ".join(file.cpu for file in native.slices)
        cause = f"it is native code for {cpus}, and the wheel is tagged {platform}"
        if "any" in platform.split("."):
            yield Finding(Check.PLATFORM_TAG, member, f"{cause}. Tag it for that platform", cpus)
        elif member not in subject.files and not _is_harmless(subject, member, native.slices[0]):
            message = f"{cause}. Build it for {subject.cpu}, or leave it out"
            severity = subject.severity_in(member)
            yield Finding(Check.PLATFORM_TAG, member, message, cpus, severity, subject.cpu)
        for file in (file for file in native.slices if file.has_stale_signature):
            message = "it was changed after it was signed. Sign it again"
            yield Finding(Check.SIGNATURE, member, message, file.cpu)
    for member, file in subject.files.items():
        if file.fault:
            fix = "Link it again, and check each tool that edits it"
            yield Finding(
                Check.LOADING, member, f"it cannot be loaded: {file.fault}. {fix}", "format"
            )
    for member, other in foreign_libraries(subject):
        # Some wheels have a library for every system.
        if not subject.natives or matches(posixpath.basename(member), system.library_globs):
            message = f"it is for {other.name}, and the wheel for {system.name}. Leave it out"
            severity = "warning" if subject.natives else "error"
            yield Finding(Check.PLATFORM_TAG, member, message, other.name, severity)


def _is_harmless(subject: Subject, member: str, file: NativeFile) -> bool:
    """A wheel may have a library once for each CPU, and Windows runs x86 programs everywhere."""
    if not subject.system.has_spare_files or subject.system.is_extension(member, file):
        return not file.cpu
    is_portable = not file.cpu or (file.cpu == "x86" and file.is_program)
    return is_portable or bool(subject.context.copies(member))


def foreign_libraries(subject: Subject) -> Iterator[tuple[str, System]]:
    others = [one for one in SYSTEMS.values() if one is not subject.system]
    globs = {glob for one in SYSTEMS.values() for glob in one.library_globs}
    endings = tuple(glob.strip("*") for glob in globs)
    for member, file in subject.wheel.files.items() if subject.cpu else ():
        if member not in subject.natives and member.rstrip(".0123456789").endswith(endings):
            yield from [(member, one) for one in others if one.is_native(file.head(HEAD_SIZE))][:1]
