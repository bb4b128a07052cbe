"""Sets findings aside by `CHECK[:FILE[:ABOUT]]`, where the last two are globs."""

from collections.abc import Iterable, Mapping

from mlwheel.audit.checks import CHECKS
from mlwheel.audit.subject import Finding
from mlwheel.errors import InputError
from mlwheel.globs import matches


def check_waiver(key: str, reason: str) -> None:
    if key.partition(":")[0] not in CHECKS:
        raise InputError(f"the waiver {key!r} starts with none of the checks: {', '.join(CHECKS)}")
    if not reason.strip():
        raise InputError(f"the waiver {key!r} needs a reason")


def waive(
    findings: Iterable[Finding], waivers: Mapping[str, str], wheel: str
) -> tuple[list[Finding], list[tuple[Finding, str]]]:
    """The findings that stand, with a warning for each unused waiver, and those that do not."""
    standing, waived, unused = [], [], dict(waivers)
    for finding in findings:
        keys = [key for key in waivers if _covers(key, finding)]
        if keys:
            waived.append((finding, waivers[keys[0]]))
        else:
            standing.append(finding)
        for key in keys:
            unused.pop(key, None)
    for key in unused:
        message = f"the waiver {key!r} matches no finding. Remove it"
        standing.append(Finding("unused-waiver", wheel, message, key, "warning"))
    return standing, waived


def is_waived(finding: Finding, waivers: Iterable[str]) -> bool:
    """For a check that sums several faults up in one finding, where a waiver must hide only one."""
    return any(_covers(key, finding) for key in waivers)


def _covers(key: str, finding: Finding) -> bool:
    check, *globs = key.split(":", 2)
    pairs = zip((finding.file, finding.about), globs, strict=False)
    return check == finding.check and all(matches(text, [glob]) for text, glob in pairs)
