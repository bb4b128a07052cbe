"""`needed` and `libpython`: the loader finds each library after installation."""

from collections.abc import Iterator
from dataclasses import replace

from mlwheel.audit import Check, Finding, Subject, how_to_declare
from mlwheel.audit.checks.siblings import unreachable
from mlwheel.systems import PYTHON, Provider


def check(subject: Subject) -> Iterator[Finding]:
    walk, system = subject.walk, subject.system
    for member, file in subject.files.items():
        loaded, severity = walk.files[member], subject.severity_in(member)
        is_plugin = member in walk.processes and not (file.entry_points or file.is_program)
        for need, provider in loaded.outside.items():
            if finding := _unmet(subject, member, need, provider):
                # By the time that a plug-in is opened, its host has brought that library in.
                may_work = (is_plugin and system.folded(need) in walk.in_extensions) or (
                    need in file.optional or system.may_find(walk, member, need)
                )
                yield replace(finding, severity="warning") if may_work else finding
        for need, library in loaded.inside.items():
            for version in system.versions_lacking(file, need, subject.files[library]):
                message = (
                    f"it needs version {version} of {need}, which the wheel's {library} lacks. "
                    "Ship the library that it was linked to"
                )
                yield Finding(Check.NEEDED, member, message, need, severity)
            if system.is_driver(need):
                message = (
                    f"it needs {need}, and gets the wheel's {library}, which hides the user's "
                    "GPU driver. Leave that file out"
                )
                yield Finding(Check.NEEDED, member, message, need)
        for need in (need for need in file.linkage.needed if need not in file.optional):
            if system.builtin_provider(loaded.user, need, subject.context) is PYTHON:
                message = (
                    f"it needs {need}, which many Pythons lack. The interpreter has those symbols, "
                    "so do not link to it"
                )
                yield Finding(Check.LIBPYTHON, member, message, need, severity)
    yield from _shared_names(subject)


def _unmet(subject: Subject, member: str, need: str, provider: Provider | None) -> Finding | None:
    providers, copies = subject.providers, subject.context.copies(need)
    ways, severity = subject.walk.files[member].ways[need], subject.severity_in(member)
    if providers.is_provided(need) or (need in subject.files[member].optional and not copies):
        return None
    if found := providers.holding(need):
        # Which release pip takes, and so which folder, may be open.
        for _, package in found:
            if package.preloaded or all(way.intersection(package.directories) for way in ways):
                return None
        return unreachable(subject, Check.NEEDED, member, need, *found[0])
    if provider is PYTHON or (provider and provider.is_system):
        return None
    if copies and not subject.system.is_driver(need):
        cause = (
            f"and its search path does not lead to the wheel's {copies[-1]}. "
            "Repairing the wheel adds that folder; of several copies, name one as a runpath"
        )
        if flags := subject.files[member].linkage.search_flags:
            cause += f". It also clears /DEPENDENTLOADFLAG:{flags:#x}, which narrows the search"
        if not ways:
            return None
    else:
        cause = f"which is neither in the wheel nor on every {subject.system.name} machine"
        cause += f". {_fix_for(subject, need)}"
    if provider and not provider.is_certain:
        severity = "warning"
        cause = cause if copies else f"which users have only with {provider.name}. Bundle it"
    return Finding(Check.NEEDED, member, f"it needs {need}, {cause}", need, severity)


def _fix_for(subject: Subject, need: str) -> str:
    fix = "Ship it, or bundle it"
    if subject.options.is_from_ml_wheel:
        fix = "List it in the wheel's `deps`, or set `bundle`"
    # NCCL has one SONAME for every CUDA major, so the wheel's other libraries must choose.
    known = list(subject.providers.known_to_hold(need))
    needs = {name for file in subject.files.values() for name in file.linkage.needed}
    in_use = {layout for layout, _ in subject.providers.pairs}
    for pairs in (list(subject.providers.known_to_hold(name)) for name in needs):
        in_use |= {layout for layout, _ in pairs if len(pairs) == 1}
    fitting = [pair for pair in known if pair[0] in in_use] or known
    if first := {layout.name: package for layout, package in reversed(fitting)}:
        names = sorted(first)
        fix = f"Make the wheel require {' or '.join(str(first[n].distributions[0]) for n in names)}"
        if not first[names[0]].preloaded:
            fix += f", and build or repair it with the layout {' or '.join(names)}"
    return f"{fix}. If users bring it themselves, {how_to_declare(need)}"


def _shared_names(subject: Subject) -> Iterator[Finding]:
    """The loader knows a library by its name alone. The two users may never meet in one process."""
    walk = subject.walk
    first: dict[str, str] = {}
    for member in (member for start in walk.extensions for member in walk.processes[start]):
        for need, library in walk.files[member].inside.items():
            if need in subject.system.loaded_as(need, walk.files[library].user):
                other = first.setdefault(subject.system.folded(need), library)
                if subject.files[other].export_hashes != subject.files[library].export_hashes:
                    message = (
                        f"it needs {library}, and gets {other} instead if that is loaded first. "
                        "Give each its own SONAME"
                    )
                    yield Finding(Check.NEEDED, member, message, need, "warning")
