"""What Windows and macOS share: `platform-tag`, `signature`, `exports`, and an extension's name."""

import re
from collections.abc import Iterator

from mlwheel.audit.checks.exports import entry_points_of
from mlwheel.audit.names import listed
from mlwheel.audit.subject import Finding, Severity, Subject
from mlwheel.formats import elf
from mlwheel.native.systems import MACOS, WINDOWS, Shipped, System, is_of_torch, merged, promises

# The groups are the module's path, and the Python and the platform of a name that is tied to them.
_SUFFIXED = re.compile(r"((?:.*/)?[^./]+)(?:\.abi3t?|\.(?:cp|cpython-)(\d+t?)-(\w+))?\.(?:pyd|so)")
_LIBRARY = re.compile(r"\.(dll|dylib|pyd|so(\.\d+)*)$")


def check(subject: Subject, system: System, shipped: Shipped) -> Iterator[Finding]:
    for member in shipped.files:
        yield from _platform(subject, system, shipped, member)
        yield from _signature(system, shipped, member)
    yield from _for_other_systems(subject, system, shipped)
    names = [n for n in map(_SUFFIXED.fullmatch, subject.wheel.files) if n]
    for name in (name for name in names if name[0].endswith(system.extension_suffix)):
        yield from _extension(subject, system, shipped, name)
        if name[2] and name[0] in shipped.extensions:
            builds = {f"cp{other[2]}" for other in names if other[1] == name[1]}
            yield from _suffix(subject, name, builds, "darwin" if system is MACOS else "")


def severity_in(shipped: Shipped, member: str) -> Severity:
    return "error" if member in shipped.essential else "warning"


def how_to_ship(subject: Subject) -> str:
    if subject.options.is_from_ml_wheel:
        return "List it in the wheel's `deps`, or in `provided` if users bring it"
    return "Bundle it with `mlwheel repair --bundle`, or declare it with --provided"


def _for_other_systems(subject: Subject, system: System, shipped: Shipped) -> Iterator[Finding]:
    other = WINDOWS if system is MACOS else MACOS
    for member, file in subject.wheel.files.items():
        if member not in shipped.files and _LIBRARY.search(member):
            head = file.head(elf.HEAD_SIZE)
            name = (
                "Linux" if elf.is_loadable(head) else other.format.is_loadable(head) and other.name
            )
            if name:
                message = f"it is for {name}, and the wheel for {system.name}. Leave it out"
                # Some wheels have a library for every system.
                yield Finding(
                    "platform-tag", member, message, name, "warning" if shipped.files else "error"
                )


def _platform(subject: Subject, system: System, shipped: Shipped, member: str) -> Iterator[Finding]:
    platform, binaries = subject.wheel.identity.platform, shipped.files[member]
    severity, promised = severity_in(shipped, member), promises(platform)
    cpus = {one.cpu for one in binaries}
    # A wheel may have a library once for each CPU, and Windows runs x86 programs everywhere.
    others = [] if member in shipped.extensions else shipped.copies(member)
    covered = cpus | {one.cpu for other in others for one in shipped.files[other]}
    if "" not in cpus and not (cpus == {"x86"} and binaries[0].is_program):
        for cpu in sorted(promised.keys() - covered):
            cause = f"it is for {listed(sorted(cpus))}, and the tag {platform} promises {cpu}"
            message = f"{cause}. Build it for that CPU, or correct the tag"
            yield Finding("platform-tag", member, message, cpu, severity)
    for one in (one for one in binaries if one.cpu in promised):
        if one.system != system.name:
            message = f"it is built for {one.system}. Build it for {system.name}"
            yield Finding("platform-tag", member, message, one.system, severity)
        elif (needed := one.oldest_version) > (oldest := promised[one.cpu]):
            version = "{}.{}".format(*needed)
            message = (
                f"its {one.cpu} code needs macOS {version}, and the tag {platform} admits an older "
                "one. Raise the tag, or build with a lower -mmacosx-version-min"
            )
            # From 11 on, no tag can name a minor version.
            is_minor = needed[0] == oldest[0] > 10
            yield Finding(
                "platform-tag", member, message, version, "warning" if is_minor else severity
            )


def _signature(system: System, shipped: Shipped, member: str) -> Iterator[Finding]:
    for one in shipped.files[member]:
        if one.has_stale_signature:
            fix = "`mlwheel repair` signs it ad hoc" if system is MACOS else "Sign it again"
            message = f"it was changed after it was signed. {fix}"
            yield Finding("signature", member, message, one.cpu)
        elif system is MACOS and one.cpu == "arm64" and not one.signature:
            message = "Apple silicon runs no code without a signature. `mlwheel repair` signs it"
            yield Finding("signature", member, message, one.cpu, severity_in(shipped, member))


def _extension(
    subject: Subject, system: System, shipped: Shipped, name: re.Match[str]
) -> Iterator[Finding]:
    member, wanted = name[0], entry_points_of(name[1])
    # On macOS, a plain .so is as often a library.
    is_named_so = member != f"{name[1]}.so"
    if member not in shipped.files:
        if is_named_so and (name[3] or "darwin").startswith(("darwin", "win")):
            message = f"it is named as an extension, and is not a library for {system.name}"
            yield Finding("exports", member, f"{message}. Ship the file that was built for it")
        return
    binaries = shipped.files[member]
    lacking = [one for one in binaries if set(wanted).isdisjoint(one.entry_points)]
    if not (lacking and is_named_so):
        return
    # Build tools give an extension's name to libraries that ctypes, cffi or torch then open.
    has_operators = any(map(is_of_torch, merged(binaries).needed))
    is_opened = has_operators or subject.code.may_open(member) or subject.code.has_path_to(member)
    if member in shipped.extensions or not is_opened:
        fix = "Define that with PyMODINIT_FUNC"
        if others := lacking[0].entry_points:
            fix = f"It has {listed(list(others))}: rename the file or the module"
        message = f"it does not export {wanted[0]}, so Python cannot import it. {fix}"
        yield Finding("exports", member, message, wanted[0])


def _suffix(subject: Subject, name: re.Match[str], builds: set[str], own: str) -> Iterator[Finding]:
    identity = subject.wheel.identity
    if name[3] not in (own or identity.platform).split("."):
        message = f"only a Python for {name[3]} imports that name. Give it the target's suffix"
        yield Finding("python-abi", name[0], message, name[3])
    for python, abi in sorted({tuple(tag.split("-")[:2]) for tag in identity.tags}):
        # A wheel may hold one module for several Pythons.
        if (python if abi == "none" else abi) not in builds and not (
            abi == "none" and len(builds) > 1
        ):
            cause = f"only cp{name[2]} imports that name, and the wheel is tagged {python}-{abi}"
            yield Finding("python-abi", name[0], f"{cause}. Correct the tags, or rebuild it", abi)
