"""`undefined-symbols`: something in the process defines each symbol that a file uses."""

import re
from array import array
from collections.abc import Iterator, Mapping

from mlwheel.audit.facts import Facts, is_python_symbol
from mlwheel.audit.loading import Loaded, Loading
from mlwheel.audit.names import demangled, listed
from mlwheel.audit.subject import Finding, Severity, Subject
from mlwheel.audit.waivers import is_waived
from mlwheel.elf.hashes import gnu_hash
from mlwheel.globs import matches
from mlwheel.native import system

_CHECK = "undefined-symbols"
# The length of the outermost namespace, in the name of a function, a variable or a class's tables.
_NESTED_NAME = re.compile(r"_Z(?:T[VIST]|GV)?N[rVK]*[RO]?(\d+)")


def check(subject: Subject, loading: Loading) -> Iterator[Finding]:
    yield from _in_variants(subject)
    yield from _in_processes(subject, loading)


def _in_processes(subject: Subject, loading: Loading) -> Iterator[Finding]:
    """Python and ctypes bind every symbol at once, so one that is missing fails the import."""
    facts = {member: native.facts for member, native in subject.natives.items()}
    imports = {member: _imports(facts[member], loading.files[member]) for member in facts}
    owners = _owners(facts, {name for names in imports.values() for name in names})
    missing: dict[str, dict[str, Severity]] = {}
    for first, members in loading.processes.items():
        outside = {name for member in members for name in loading.files[member].outside}
        # What a library that is not here defines, or a damaged one, cannot be told.
        is_known = all(map(system.is_known, outside)) and not any(facts[m].fault for m in members)
        resolved = subject.natives[first].unresolved
        if resolved and resolved.release:
            continue
        for member in members:
            names = imports[member] if is_known else []
            if member == first and resolved and not (is_known or resolved.absent):
                names = resolved.symbols
            for name in names:
                if owners.get(name, set()).isdisjoint(members) and not system.defines(
                    outside, name
                ):
                    severity = _severity(
                        subject, facts[first], facts[member], is_in_wheel=name in owners
                    )
                    if severity and missing.setdefault(member, {}).get(name) != "error":
                        missing[member][name] = severity
    for member, found in missing.items():
        for severity in sorted(set(found.values())):
            yield from _findings(
                subject, member, [n for n in found if found[n] == severity], severity, owners
            )


def _imports(facts: Facts, loaded: Loaded) -> list[str]:
    """The linker has seen each of the others in a library that the wheel does not replace."""
    versioned = [
        name for library in loaded.bundled for name in facts.versioned_imports.get(library, [])
    ]
    return [name for name in facts.unversioned_imports + versioned if not is_python_symbol(name)]


def _owners(facts: Mapping[str, Facts], names: set[str]) -> dict[str, set[str]]:
    """The members that export each name, in one pass over each."""
    by_hash: dict[int, list[str]] = {}
    for name in names:
        value = gnu_hash(name)
        for stored in (value & ~1, value | 1):
            by_hash.setdefault(stored, []).append(name)
    owners: dict[str, set[str]] = {}
    for member, own in facts.items():
        for value in filter(by_hash.__contains__, array("I", own.export_hashes)):
            for name in by_hash[value]:
                owners.setdefault(name, set()).add(member)
    return owners


def _severity(subject: Subject, first: Facts, user: Facts, *, is_in_wheel: bool) -> Severity | None:
    if first.is_executable:
        is_certain = user.binds_now
    elif is_in_wheel and not first.entry_points:
        # A plug-in takes such symbols from the file that opens it.
        return None
    else:
        is_certain = not subject.opens_globally
    # musl has a few symbols that glibc lacks.
    is_for_musl = "musllinux" in subject.wheel.identity.platform
    return "error" if is_certain and not is_for_musl else "warning"


def _findings(
    subject: Subject,
    member: str,
    names: list[str],
    severity: Severity,
    owners: Mapping[str, set[str]],
) -> Iterator[Finding]:
    def finding(symbols: list[str]) -> Finding:
        library = min(owners.get(symbols[0], ()), default=None) or system.owner(symbols[0])
        readable = list(map(demangled, symbols))
        message = (
            f"it uses {listed(readable)}, which nothing that is loaded with it defines. "
            f"Link {library or 'the library that has it'}. If another package loads that as "
            f"RTLD_GLOBAL first, waive {_CHECK}:{member}"
        )
        return Finding(_CHECK, member, message, readable[0], severity)

    waived = {
        name
        for name in names
        if subject.options.waivers and is_waived(finding([name]), subject.options.waivers)
    }
    yield from (finding([name]) for name in sorted(waived))
    if standing := sorted(set(names) - waived):
        yield finding(standing)


def _in_variants(subject: Subject) -> Iterator[Finding]:
    packages = [package for layout in subject.siblings.layouts for package in layout.packages]
    for member, native in subject.natives.items():
        result = native.unresolved
        if result is None or not result.release:
            continue
        # A package that is wholly at hand answers for its namespaces, whatever else is absent.
        settled = {
            namespace
            for package in packages
            if any(matches(name, package.libraries) for name in result.read)
            and not any(matches(name, package.libraries) for name in result.absent)
            for namespace in package.namespaces
        }
        unknown = [s for s in result.symbols if result.absent and _namespace(s) not in settled]
        for symbol in sorted(set(result.symbols) - set(unknown)):
            message = (
                f"the variant for {result.release} uses {demangled(symbol)}, which is defined by "
                f"none of its libraries ({listed(result.read) or 'it has none'}), Python or the "
                "system. Avoid it for that release, or link the library that has it"
            )
            yield Finding(_CHECK, member, message, demangled(symbol))
        if unknown:
            message = (
                f"{listed(result.absent)} for {result.release} is not at hand, so nothing shows "
                f"that it defines {listed(list(map(demangled, unknown)))}. Link the variant to it, "
                "or give the command its folder with --provider"
            )
            yield Finding(_CHECK, member, message, result.absent[0], "warning")


def _namespace(symbol: str) -> str | None:
    start = _NESTED_NAME.match(symbol)
    return symbol[start.end() : start.end() + int(start[1])] if start else None
