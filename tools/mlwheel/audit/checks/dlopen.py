"""`dlopen`: a file that names a sibling package's library can reach that package's folder."""

import posixpath
from collections.abc import Iterator, Mapping

from mlwheel.audit.loading import Loaded
from mlwheel.audit.subject import Finding, Subject
from mlwheel.globs import matches
from mlwheel.native import search_path
from mlwheel.native.layout import Layout, Package, built_in_names, load_layout


def layouts_for(subject: Subject, required: set[str]) -> list[Layout]:
    """Requiring one of a layout's packages is as good as declaring the layout."""
    implied = [
        layout
        for layout in map(load_layout, built_in_names())
        if any(matches(name, p.distributions[:1]) for p in layout.packages for name in required)
    ]
    return [*subject.options.layouts, *implied]


def opened(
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
            finding = Finding("dlopen", member, f"{start} {unreached(layout, package)}", name)
        elif not fitting:
            cause = f"the layout {layout.name} has another version. Use the layout that has it"
            finding = Finding("dlopen", member, f"{start} {cause}", name, "warning")
        yield name, layout, package, finding


def unreached(layout: Layout, package: Package) -> str:
    return (
        f"its search path does not lead to {package.directories[0]}. "
        f"Build or repair the wheel with the layout {layout.name}"
    )


def _openable(subject: Subject, loaded: Mapping[str, Loaded], member: str) -> Iterator[str]:
    """The names that the file gets without a sibling's folder: loaded already, or on its path."""
    yield from subject.options.provided
    yield from subject.natives[member].facts.linkage.needed
    for other in subject.natives:
        yield from loaded[other].bundled
        if search_path.installed_folder(other) in loaded[member].folders:
            yield posixpath.basename(other)


def _stem(name: str) -> str:
    return name.partition(".so")[0].lower()
