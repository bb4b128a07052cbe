"""`needed` and `sibling-requirement`: each library can be found after installation."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import replace

from mlwheel.audit.checks import dlopen
from mlwheel.audit.loading import Loaded, Loading
from mlwheel.audit.names import how_to_declare
from mlwheel.audit.subject import Finding, Severity, Subject
from mlwheel.native import policy
from mlwheel.native.policy import is_libpython
from mlwheel.native.siblings import known_to_hold
from mlwheel.providers import cuda_symbols
from mlwheel.providers.layout import Layout, Package


def check(subject: Subject, loading: Loading) -> Iterator[Finding]:
    loaded = loading.files
    bundled = {posixpath.basename(member): member for member in subject.natives}
    by_extensions = {
        subject.natives[member].facts.linkage.soname
        for first, members in loading.processes.items()
        if subject.natives[first].facts.entry_points
        for member in members
    }
    used: dict[Package, tuple[str, str, Severity]] = {}
    for member, native in subject.natives.items():
        is_entry = native.facts.entry_points or native.facts.is_executable
        is_plugin = member in loading.processes and not is_entry
        for finding in _needed(subject, member, loaded[member], bundled):
            # By the time that a plug-in is opened, its host has brought that library in.
            is_there = is_plugin and finding.about in by_extensions
            yield replace(finding, severity="warning") if is_there else finding
        yield from _versions(subject, member, loaded[member])
        yield from _releases(subject, member, loaded[member])
        yield from _drivers(member, loaded[member])
        for name, layout, package, problem in dlopen.opened(subject, loaded, member):
            if layout in subject.options.layouts:
                used.setdefault(package, (member, name, "warning"))
            if problem:
                yield problem
        for name in loaded[member].outside:
            if found := _siblings(subject, name):
                used[found[0][1]] = member, name, "error"
    yield from _requirements(subject, used)
    yield from _shared_sonames(subject, loading)


def _releases(subject: Subject, member: str, loaded: Loaded) -> Iterator[Finding]:
    """The requirements on NVIDIA's packages must bring a release that has the file's symbols."""
    for name in loaded.outside:
        first = cuda_symbols.first_release(name, subject.natives[member].facts.imports_from(name))
        if first and (found := subject.siblings.holding(name)):
            (release, symbol), distribution = first, found[0][1].distributions[0].name
            own, floor = subject.siblings.versions_of(distribution), str(release)
            if not own:
                own, floor = (
                    subject.siblings.toolkits_for(distribution),
                    "{}.{}".format(*release.release),
                )
            cause = f"it uses {symbol}, which {name} has from {distribution} {release} on"
            fix = "Require that, or build with an older CUDA"
            if own and all((one & f">={floor}").is_unsatisfiable() for one in own):
                message = f"{cause}, and the wheel requires an older one. {fix}"
                yield Finding("sibling-requirement", member, message, symbol)
            elif subject.siblings.has_torch and not subject.siblings.assures(distribution, release):
                message = f"{cause}, and the torch that users have may pin an older one. {fix}"
                yield Finding("sibling-requirement", member, message, symbol, "warning")


def _drivers(member: str, loaded: Loaded) -> Iterator[Finding]:
    for name in filter(policy.is_gpu_driver, loaded.bundled):
        message = (
            f"it needs {name}, and gets the wheel's {loaded.bundled[name]}, which hides the user's "
            "GPU driver. Leave that file out"
        )
        yield Finding("needed", member, message, name)


def _shared_sonames(subject: Subject, loading: Loading) -> Iterator[Finding]:
    """The loader knows a library by its name alone. The two users may never meet in one process."""
    hashes = {member: native.facts.export_hashes for member, native in subject.natives.items()}
    first: dict[str, str] = {}
    for start, members in loading.processes.items():
        for member in members if subject.natives[start].facts.entry_points else ():
            for name, library in loading.files[member].bundled.items():
                other = first.setdefault(name, library)
                if hashes[other] != hashes[library]:
                    message = (
                        f"it needs {library}, and gets {other} instead if that is loaded first. "
                        "Give each its own SONAME"
                    )
                    yield Finding("needed", member, message, name, "warning")


def system_policy(subject: Subject, member: str) -> policy.Policy | None:
    """The newest policy, which has every library that any of them allows."""
    family = "musllinux" if "musllinux" in subject.wheel.identity.platform else "manylinux"
    known = policy.policies(family, subject.natives[member].facts.cpu)
    return known[-1] if known else None


def is_unaccounted(subject: Subject, member: str, name: str) -> bool:
    """Whether a library from outside the wheel is neither the system's nor declared."""
    system = system_policy(subject, member)
    is_declared = subject.is_provided(name) or _siblings(subject, name)
    return not (is_declared or (system and system.has_library(name)))


def _siblings(subject: Subject, name: str) -> list[tuple[Layout, Package]]:
    return [] if subject.is_provided(name) else subject.siblings.holding(name)


def _needed(
    subject: Subject, member: str, loaded: Loaded, bundled: Mapping[str, str]
) -> Iterator[Finding]:
    for name, ways in loaded.outside.items():
        if found := _siblings(subject, name):
            # Which release pip takes, and so which folder, may be open.
            missed = [
                pair
                for pair in found
                if not pair[1].preloaded
                and any(way.isdisjoint(pair[1].directories) for way in ways)
            ]
            if len(missed) == len(found):
                yield dlopen.unreachable(subject, "needed", member, name, *missed[0])
        elif is_unaccounted(subject, member, name) and not is_libpython(name):
            if name not in bundled or policy.is_gpu_driver(name):
                cause = f"which is neither in the wheel nor allowed by policy. {_fix_for(name)}"
            elif ways:
                cause = (
                    f"and its search path does not lead to the wheel's {bundled[name]}. "
                    "Repairing the wheel adds that folder; of several copies, name one as a runpath"
                )
            else:
                continue
            yield Finding("needed", member, f"it needs {name}, {cause}", name)


def _fix_for(name: str) -> str:
    otherwise = f"If users bring it themselves, {how_to_declare(name)}"
    for layout, package in known_to_hold(name):
        fix = f"Make the wheel require {package.distributions[0]}"
        if not package.preloaded:
            fix += f", and build or repair it with the layout {layout.name}"
        return f"{fix}. {otherwise}"
    return f"Ship it. {otherwise}"


def _versions(subject: Subject, member: str, loaded: Loaded) -> Iterator[Finding]:
    facts = subject.natives[member].facts
    for name, other in loaded.bundled.items():
        for version in facts.versions_lacking(name, subject.natives[other].facts):
            message = (
                f"it needs version {version} of {name}, which the wheel's {other} lacks. "
                "Ship the library that it was linked to"
            )
            yield Finding("needed", member, message, name)


def _requirements(
    subject: Subject, used: Mapping[Package, tuple[str, str, Severity]]
) -> Iterator[Finding]:
    is_required = subject.siblings.is_required
    for package, (member, name, severity) in used.items():
        if not is_required(package):
            wanted = " or ".join(map(str, package.distributions[:2]))
            message = (
                f"it uses {name}, and no requirement or extra has {wanted}. Add one. "
                f"If users bring it themselves, {how_to_declare(name)}"
            )
            about = package.distributions[0].name
            yield Finding("sibling-requirement", member, message, about, severity)
    for layout in subject.options.layouts:
        if not any(package in used or is_required(package) for package in layout.packages):
            message = (
                f"the layout {layout.name} is declared, and the wheel requires none of its "
                "packages. Add a requirement, or drop the layout"
            )
            yield Finding(
                "sibling-requirement", subject.wheel.path.name, message, layout.name, "warning"
            )
