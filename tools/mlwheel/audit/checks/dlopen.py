"""`dlopen`: a file that names a sibling package's library can reach that package's folder."""

import posixpath
from collections.abc import Iterator, Mapping

from mlwheel.audit.loading import Loaded
from mlwheel.audit.names import how_to_declare
from mlwheel.audit.subject import Finding, Subject
from mlwheel.base.globs import matches
from mlwheel.native import search_path
from mlwheel.providers.layout import Layout, Package


def opened(
    subject: Subject, loaded: Mapping[str, Loaded], member: str
) -> Iterator[tuple[str, Layout, Package, Finding | None]]:
    """Each library that it opens from a sibling, and what stands in the way, if anything."""
    names: dict[str, list[str]] = {}
    for name in subject.natives[member].facts.opens:
        names.setdefault(_stem(name), []).append(name)
    openable = set(map(_stem, _openable(subject, loaded, member))) if names else set()
    pairs = [pair for pair in subject.siblings.chosen if not pair[1].preloaded]
    for stem, spellings in names.items():
        named = [pair for pair in pairs if matches(stem, map(_stem, pair[1].libraries))]
        if not named or matches(stem, openable):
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
        finding = None
        if not reached:
            finding = unreachable(subject, "dlopen", member, name, layout, package)
        elif not fitting:
            cause = f"it opens {name} with dlopen, and the layout {layout.name} has another version"
            message = f"{cause}. Use the layout that has it"
            finding = Finding("dlopen", member, message, name, "warning")
        yield name, layout, package, finding


def unreachable(
    subject: Subject, check: str, member: str, name: str, layout: Layout, package: Package
) -> Finding:
    use = f"opens {name} with dlopen" if check == "dlopen" else f"needs {name}"
    message = (
        f"it {use}, and its search path does not lead to {package.directories[0]}. Build or "
        f"repair the wheel with the layout {layout.name}. If its code loads that library first, "
    ) + how_to_declare(name)
    # A library that is open already needs no search path.
    may_be_open = subject.siblings.requires_pathfinder or subject.code.opens(name)
    return Finding(check, member, message, name, "warning" if may_be_open else "error")


def _openable(subject: Subject, loaded: Mapping[str, Loaded], member: str) -> Iterator[str]:
    """The names that the file gets without a sibling's folder: loaded already, or on its path."""
    yield from (*subject.options.provided, *subject.siblings.provided)
    yield from subject.natives[member].facts.linkage.needed
    for other in subject.natives:
        yield from loaded[other].bundled
        if search_path.installed_folder(other) in loaded[member].folders:
            yield posixpath.basename(other)


def _stem(name: str) -> str:
    return name.partition(".so")[0].lower()
