"""`needed` and `sibling-requirement`: each library can be found after installation."""

import posixpath
from collections.abc import Iterator, Mapping

from mlwheel.audit.checks import dlopen
from mlwheel.audit.checks.hygiene import is_libpython
from mlwheel.audit.loading import Loaded
from mlwheel.audit.subject import Finding, Severity, Subject
from mlwheel.globs import matches
from mlwheel.native import policy
from mlwheel.native.layout import Layout, Package
from mlwheel.wheel.requirements import required_names


def check(subject: Subject, loaded: Mapping[str, Loaded]) -> Iterator[Finding]:
    required = required_names(subject.wheel.metadata)
    layouts = dlopen.layouts_for(subject, required)
    bundled = {posixpath.basename(member): member for member in subject.natives}
    used: dict[Package, tuple[str, str, Severity]] = {}
    for member in subject.natives:
        yield from _needed(subject, member, loaded[member], bundled)
        yield from _versions(subject, member, loaded[member])
        for name, layout, package, finding in dlopen.opened(subject, loaded, member, layouts):
            if layout in subject.options.layouts:
                used.setdefault(package, (member, name, "warning"))
            if finding:
                yield finding
        for name in loaded[member].outside:
            if found := _sibling(subject, name):
                used[found[1]] = member, name, "error"
    yield from _requirements(subject, used, required)


def system_policy(subject: Subject, member: str) -> policy.Policy | None:
    """The newest policy, which has every library that any of them allows."""
    family = "musllinux" if "musllinux" in subject.wheel.identity.platform else "manylinux"
    known = policy.policies(family, subject.natives[member].facts.cpu)
    return known[-1] if known else None


def is_unaccounted(subject: Subject, member: str, name: str) -> bool:
    """Whether a library from outside the wheel is neither the system's nor declared."""
    system = system_policy(subject, member)
    is_declared = matches(name, subject.options.provided) or _sibling(subject, name)
    return not (is_declared or (system and system.has_library(name)))


def _sibling(subject: Subject, name: str) -> tuple[Layout, Package] | None:
    if matches(name, subject.options.provided):
        return None
    pairs = ((layout, package) for layout in subject.options.layouts for package in layout.packages)
    return next((pair for pair in pairs if matches(name, pair[1].libraries)), None)


def _needed(
    subject: Subject, member: str, loaded: Loaded, bundled: Mapping[str, str]
) -> Iterator[Finding]:
    for name, ways in loaded.outside.items():
        if found := _sibling(subject, name):
            layout, package = found
            if not package.preloaded and any(way.isdisjoint(package.directories) for way in ways):
                message = f"it needs {name}, and {dlopen.unreached(layout, package)}"
                yield Finding("needed", member, message, name)
        elif is_unaccounted(subject, member, name) and not is_libpython(name):
            if name not in bundled:
                cause = (
                    "which is neither in the wheel nor allowed by policy. Ship it, or declare the "
                    "layout that has it, or declare it as provided"
                )
            elif ways:
                cause = (
                    f"and its search path does not lead to the wheel's {bundled[name]}. "
                    "Repairing the wheel adds that folder; of several copies, name one as a runpath"
                )
            else:
                continue
            yield Finding("needed", member, f"it needs {name}, {cause}", name)


def _versions(subject: Subject, member: str, loaded: Loaded) -> Iterator[Finding]:
    for name, other in loaded.bundled.items():
        # The loader only warns of a library that has no versions at all.
        defined = subject.natives[other].facts.defined_versions
        for version in subject.natives[member].facts.versions.get(name, {}):
            if defined and version not in defined:
                message = (
                    f"it needs version {version} of {name}, which the wheel's {other} lacks. "
                    "Ship the library that it was linked to"
                )
                yield Finding("needed", member, message, name)


def _requirements(
    subject: Subject, used: Mapping[Package, tuple[str, str, Severity]], required: set[str]
) -> Iterator[Finding]:
    def is_required(package: Package) -> bool:
        globs = package.distributions
        return not globs or any(matches(name, globs) for name in required)

    for package, (member, name, severity) in used.items():
        if not is_required(package):
            wanted = package.distributions[0]
            message = f"it uses {name}, and no requirement or extra has {wanted}. Add one"
            yield Finding("sibling-requirement", member, message, wanted, severity)
    for layout in subject.options.layouts:
        if not any(package in used or is_required(package) for package in layout.packages):
            message = (
                f"the layout {layout.name} is declared, and the wheel requires none of its "
                "packages. Add a requirement, or drop the layout"
            )
            yield Finding(
                "sibling-requirement", subject.wheel.path.name, message, layout.name, "warning"
            )
