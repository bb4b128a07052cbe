"""`needed`, `dlopen` and `sibling-requirement`: each library can be found after installation."""

import posixpath
from collections.abc import Iterator, Mapping

from mlwheel.audit.checks.hygiene import is_libpython
from mlwheel.audit.loading import Loaded
from mlwheel.audit.subject import Finding, Severity, Subject
from mlwheel.globs import matches
from mlwheel.native import policy, search_path
from mlwheel.native.layout import Layout, Package, built_in_names, load_layout
from mlwheel.wheel.requirements import required_names


def check(subject: Subject, loaded: Mapping[str, Loaded]) -> Iterator[Finding]:
    required = required_names(subject.wheel.metadata)
    # Requiring one of a layout's packages is as good as declaring it, for what dlopen must reach.
    implied = [
        layout
        for layout in map(load_layout, built_in_names())
        if any(matches(name, p.distributions[:1]) for p in layout.packages for name in required)
    ]
    layouts = [*subject.options.layouts, *implied]
    bundled = {posixpath.basename(member): member for member in subject.natives}
    used: dict[Package, tuple[str, str, Severity]] = {}
    for member in subject.natives:
        yield from _needed(subject, member, loaded[member], bundled)
        for name, layout, package, finding in _opened(subject, loaded, member, layouts):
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
                message = f"it needs {name}, and {_unreached(layout, package)}"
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
                    "Repairing the wheel adds that folder"
                )
            else:
                continue
            yield Finding("needed", member, f"it needs {name}, {cause}", name)


def _openable(subject: Subject, loaded: Mapping[str, Loaded], member: str) -> Iterator[str]:
    """The names that the file gets without a sibling's folder: loaded already, or on its path."""
    yield from subject.options.provided
    yield from subject.natives[member].facts.linkage.needed
    for other in subject.natives:
        yield from loaded[other].bundled
        if search_path.installed_folder(other) in loaded[member].folders:
            yield posixpath.basename(other)


def _opened(
    subject: Subject, loaded: Mapping[str, Loaded], member: str, layouts: list[Layout]
) -> Iterator[tuple[str, Layout, Package, Finding | None]]:
    """Each library that it opens from a sibling, and what stands in the way, if anything."""
    names: dict[str, list[str]] = {}
    for name in subject.natives[member].facts.opens:
        names.setdefault(_stem(name), []).append(name)
    at_hand = set(map(_stem, _openable(subject, loaded, member))) if names else set()
    pairs = [(layout, p) for layout in layouts for p in layout.packages if not p.preloaded]
    for stem, spellings in names.items():
        named = [pair for pair in pairs if matches(stem, map(_stem, pair[1].libraries))]
        if not named or matches(stem, at_hand):
            continue
        # Code tries one version after another, or adds the version at run time.
        fitting = [
            (name, layout, package)
            for layout, package in named
            for name in spellings
            if name.endswith(".so") or matches(name, package.libraries)
        ]
        choices = fitting or [(spellings[0], *pair) for pair in named]
        reached = [c for c in choices if loaded[member].folders.intersection(c[2].directories)]
        name, layout, package = (reached or choices)[0]
        start, finding = f"it opens {name} with dlopen, and", None
        if not reached:
            finding = Finding("dlopen", member, f"{start} {_unreached(layout, package)}", name)
        elif not fitting:
            cause = f"the layout {layout.name} has another version. Use the layout that has it"
            finding = Finding("dlopen", member, f"{start} {cause}", name, "warning")
        yield name, layout, package, finding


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


def _unreached(layout: Layout, package: Package) -> str:
    return (
        f"its search path does not lead to {package.directories[0]}. "
        f"Build or repair the wheel with the layout {layout.name}"
    )


def _stem(name: str) -> str:
    return name.partition(".so")[0].lower()
