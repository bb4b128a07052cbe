"""`platform-tag`: the files take no more from the system than the tag promises."""

from collections.abc import Iterator

from mlwheel.audit import Check, Finding, Severity, Subject
from mlwheel.audit.waivers import is_waived
from mlwheel.systems.linux import policy, tags


def check(subject: Subject) -> Iterator[Finding]:
    # One spelling of each.
    for tag in {
        policy.modern_tag(t): t for t in subject.wheel.identity.platform.split(".")
    }.values():
        if not (promised := policy.policy_for(tag)):
            if policy.cpu_of(tag) and not tag.startswith("linux_"):
                message = f"{tag} is older than any policy for that CPU. Use a newer tag"
                yield Finding(Check.PLATFORM_TAG, subject.wheel.path.name, message, tag)
            continue
        found = list(tags.violations(subject.walk, promised))
        true_tag = tags.lowest_by_symbols(subject.walk)[0] if found else ""
        worst = {}
        for member, violation in found:
            message = (
                f"it needs {violation}, which {tag} does not promise. The lowest true tag is "
                f"{true_tag}: use that, or build against an older sysroot"
            )
            severity: Severity = "warning" if violation.is_minor else "error"
            finding = Finding(Check.PLATFORM_TAG, str(member), message, violation.about, severity)
            if violation.is_minor or is_waived(finding, subject.options.waivers):
                yield finding
            else:
                # The last violation of each file is its newest.
                worst[member] = finding
        yield from worst.values()
