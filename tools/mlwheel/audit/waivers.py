"""Sets findings aside by `CHECK[:FILE[:ABOUT]]`, where the last two are globs."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from mlwheel.audit.findings import Check, Finding
from mlwheel.base.errors import InputError
from mlwheel.base.globs import matches
from mlwheel.base.text import listed
from mlwheel.formats.symbol_names import demangled


def check_waiver(key: str, reason: str) -> None:
    if key.partition(":")[0] not in list(Check):
        raise InputError(f"the waiver {key!r} starts with none of the checks: {', '.join(Check)}")
    if not reason.strip():
        raise InputError(f"the waiver {key!r} needs a reason")


def waive(
    findings: Iterable[Finding], waivers: Mapping[str, str], wheel: str
) -> tuple[list[Finding], list[tuple[Finding, str]]]:
    """The findings that stand, with a warning for each unused waiver, and those that do not."""
    found = list(dict.fromkeys(findings))
    for key in waivers:
        if not (key.startswith(Check.UNUSED_WAIVER) or any(_covers(key, one) for one in found)):
            message = f"the waiver {key!r} matches no finding. Remove it"
            found.append(Finding(Check.UNUSED_WAIVER, wheel, message, key, "warning"))
    reasons = {one: [waivers[key] for key in waivers if _covers(key, one)] for one in found}
    standing = [one for one in found if not reasons[one]]
    return standing, [(one, reasons[one][0]) for one in found if reasons[one]]


def is_waived(finding: Finding, waivers: Iterable[str]) -> bool:
    return any(_covers(key, finding) for key in waivers)


def summed_up(symbols: Iterable[str], form: Finding, waivers: Iterable[str]) -> Iterator[Finding]:
    """One finding for all the symbols, except that a waived one gets its own and hides no other.

    They take the place of the first {} in the message of `form`.
    """

    def finding_for(names: list[str]) -> Finding:
        message = form.message.replace("{}", listed(names, demangled), 1)
        return replace(form, message=message, about=demangled(names[0]), symbol=names[0])

    standing = []
    for symbol in sorted(symbols):
        if waivers and is_waived(finding := finding_for([symbol]), waivers):
            yield finding
        else:
            standing.append(symbol)
    if standing:
        yield finding_for(standing)


def _covers(key: str, finding: Finding) -> bool:
    check, *globs = key.split(":", 2)
    spellings = [finding.file], [finding.about, finding.symbol or finding.about]
    return check == finding.check and all(
        any(matches(text, [glob]) for text in texts)
        for texts, glob in zip(spellings, globs, strict=False)
    )
