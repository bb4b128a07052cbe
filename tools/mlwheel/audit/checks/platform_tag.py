"""`platform-tag`: the CPU, and the libraries and symbol versions that the tag promises."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mlwheel.audit.checks.libraries import is_unaccounted, system_policy
from mlwheel.audit.facts import Facts
from mlwheel.audit.loading import Loaded
from mlwheel.audit.names import demangled
from mlwheel.audit.subject import Finding, Native, Subject
from mlwheel.audit.waivers import is_waived
from mlwheel.native import policy
from mlwheel.native.policy import Policy

_CHECK = "platform-tag"


class Violation(NamedTuple):
    """What a file needs beyond a policy."""

    about: str
    need: str
    symbol: str = ""

    @property
    def is_minor(self) -> bool:
        """The build images of recent tags compile for this CPU, and every one since 2011 has it."""
        return self.about == "x86-64-v2"

    def __str__(self) -> str:
        return f"{demangled(self.symbol)} of {self.need}" if self.symbol else self.need


def for_the_target(subject: Subject) -> dict[str, Native]:
    cpus = set(map(policy.cpu_of, _tags(subject))) - {None}
    return {m: n for m, n in subject.natives.items() if n.facts.cpu in cpus or not cpus}


def check_cpus(subject: Subject) -> Iterator[Finding]:
    for tag in _tags(subject):
        cpu = policy.cpu_of(tag)
        if cpu is None and tag != "any":
            message = f"it is tagged {tag}, and the audit takes Linux, Windows or macOS alone"
            yield Finding(_CHECK, subject.wheel.path.name, message, tag)
            continue
        for member, native in subject.natives.items():
            if native.facts.cpu != cpu:
                fix = (
                    "Build it for that CPU, or leave it out" if cpu else "Tag it for that platform"
                )
                message = f"it is native code for {native.facts.cpu}, and the wheel is tagged {tag}"
                yield Finding(_CHECK, member, f"{message}. {fix}", native.facts.cpu)


def check(subject: Subject, loaded: Mapping[str, Loaded]) -> Iterator[Finding]:
    for tag in _tags(subject):
        promised = policy.policy_for(tag)
        if promised is None and policy.cpu_of(tag) and not tag.startswith("linux_"):
            message = f"{tag} is older than any policy for that CPU. Use a newer tag"
            yield Finding(_CHECK, subject.wheel.path.name, message, tag)
        found = list(_by_member(subject, loaded, promised))
        true_tag = _lowest_by_symbols(subject, loaded)[0] if found else ""
        worst = {}
        for member, violation in found:
            about, is_minor = violation.about, violation.is_minor
            message = (
                f"it needs {violation}, which {tag} does not promise. The lowest true tag is "
                f"{true_tag}: use that, or build against an older sysroot"
            )
            finding = Finding(_CHECK, member, message, about, "warning" if is_minor else "error")
            if is_minor or is_waived(finding, subject.options.waivers):
                yield finding
            else:
                # The last violation of each file is its newest.
                worst[member] = finding
        yield from worst.values()


def lowest(subject: Subject, loaded: Mapping[str, Loaded], everything: Subject) -> tuple[str, str]:
    """The lowest true tag, and the file and the symbol or library that set it."""
    if not subject.natives:
        for member, native in everything.natives.items():
            return f"linux_{native.facts.cpu}", f"{member} is for that CPU"
        return "any", ""
    for member, native in subject.natives.items():
        for name in loaded[member].outside:
            if is_unaccounted(subject, member, name):
                return f"linux_{native.facts.cpu}", f"{member} needs {name}"
    return _lowest_by_symbols(subject, loaded)


def _lowest_by_symbols(subject: Subject, loaded: Mapping[str, Loaded]) -> tuple[str, str]:
    member, native = next(iter(subject.natives.items()))
    newest = system_policy(subject, member)
    candidates = policy.policies(newest.family, newest.cpu) if newest else []
    if newest and newest.family == "musllinux":
        # musl has no symbol versions, so nothing shows that an older one would do.
        candidates = list(filter(None, map(policy.policy_for, _tags(subject))))
    tag, cause = f"linux_{native.facts.cpu}", ""
    for candidate in candidates:
        if not (found := list(_by_member(subject, loaded, candidate))):
            tag = candidate.tag
            break
        member, violation = min(found, key=lambda pair: not pair[1].about.startswith("GLIBC_"))
        cause = f"{member} needs {violation}"
    return tag, cause


def _by_member(
    subject: Subject, loaded: Mapping[str, Loaded], promised: Policy | None
) -> Iterator[tuple[str, Violation]]:
    """Libraries that no policy has are left to the check `needed`."""
    for member, native in subject.natives.items():
        newest = system_policy(subject, member)
        if promised and newest and promised.cpu == native.facts.cpu:
            system = [name for name in loaded[member].outside if newest.has_library(name)]
            yield from ((member, found) for found in violations(native.facts, system, promised))


def violations(facts: Facts, system: Sequence[str], promised: Policy) -> Iterator[Violation]:
    """`system` has the libraries that the file takes from the system."""
    for library in system:
        if not promised.has_library(library):
            yield Violation(library, library)
        forbidden = set(promised.forbidden_symbols.get(library, []))
        imports = facts.unversioned_imports + facts.versioned_imports.get(library, [])
        for name in sorted(forbidden.intersection(imports)):
            yield Violation(name, f"{name} from {library}")
    needs = (pair for library in system for pair in facts.versions.get(library, {}).items())
    for version, symbol in sorted(needs, key=lambda pair: _order(pair[0])):
        if not promised.has_version(version):
            yield Violation(version, version, symbol)
    if facts.x86_64_level > 1:
        level = f"x86-64-v{facts.x86_64_level}"
        yield Violation(level, f"an {level} CPU")


def _order(version: str) -> tuple[bool, list[int]]:
    prefix, _, numbers = version.partition("_")
    return prefix == "GLIBC", [int(n) for n in numbers.split(".") if n.isdecimal()]


def _tags(subject: Subject) -> list[str]:
    """One spelling of each."""
    tags = subject.wheel.identity.platform.split(".")
    return list({policy.modern_tag(tag): tag for tag in tags}.values())
