"""`sibling-requirement` and `dlopen`: the packages that files use are required, and reached."""

import posixpath
from collections.abc import Iterator, Mapping

from mlwheel.audit import Check, Finding, Severity, Subject, how_to_declare
from mlwheel.base.globs import matches
from mlwheel.providers import cuda_symbols
from mlwheel.providers.layout import Layout, Package
from mlwheel.systems import search_path
from mlwheel.wheel.requirements import required_names

_CHECK = Check.SIBLING_REQUIREMENT


def check(subject: Subject) -> Iterator[Finding]:
    used: dict[Package, tuple[str, str, Severity]] = {}
    for member in subject.files:
        for name, layout, package, problem in _opened(subject, member):
            if layout in subject.options.layouts:
                used.setdefault(package, (member, name, "warning"))
            if problem:
                yield problem
        for need in subject.walk.files[member].outside:
            for _, package in subject.providers.holding(need)[:1]:
                yield from _release(subject, member, need, package)
                if not subject.providers.is_provided(need):
                    used[package] = member, need, "error"
    yield from _requirements(subject, used)


def _release(subject: Subject, member: str, need: str, package: Package) -> Iterator[Finding]:
    """The requirements on NVIDIA's packages must bring a release that has the file's symbols."""
    if not (first := cuda_symbols.first_release(need, subject.files[member].imports_from(need))):
        return
    (release, symbol), distribution = first, package.distributions[0].name
    providers = subject.providers
    own, floor = providers.versions_of(distribution), str(release)
    if not own:
        own, floor = providers.toolkits_for(distribution), "{}.{}".format(*release.release)
    cause = f"it uses {symbol}, which {need} has from {distribution} {release} on"
    fix = "Require that, or build with an older CUDA"
    if own and all((one & f">={floor}").is_unsatisfiable() for one in own):
        message = f"{cause}, and the wheel requires an older one. {fix}"
        yield Finding(_CHECK, member, message, symbol)
    elif "torch" in providers.always_required and not providers.assures(distribution, release):
        message = f"{cause}, and the torch that users have may pin an older one. {fix}"
        yield Finding(_CHECK, member, message, symbol, "warning")


def _requirements(
    subject: Subject, used: Mapping[Package, tuple[str, str, Severity]]
) -> Iterator[Finding]:
    is_required = subject.providers.is_required
    for package, (member, name, severity) in used.items():
        if not is_required(package):
            wanted = " or ".join(map(str, package.distributions[:2]))
            message = (
                f"it uses {name}, and no requirement or extra has {wanted}. Add one. "
                f"If users bring it themselves, {how_to_declare(name)}"
            )
            about = package.distributions[0].name
            yield Finding(_CHECK, member, message, about, severity)
    for layout in subject.options.layouts:
        pairs = subject.providers.pairs_of([layout])
        if not any(package in used or is_required(package) for _, package in pairs):
            message = (
                f"the layout {layout.name} is declared, and the wheel requires none of its "
                "packages. Add a requirement, or drop the layout"
            )
            yield Finding(_CHECK, subject.wheel.path.name, message, layout.name, "warning")


def _opened(subject: Subject, member: str) -> Iterator[tuple[str, Layout, Package, Finding | None]]:
    """Each library that it opens from a sibling, and what stands in the way, if anything."""
    names: dict[str, list[str]] = {}
    for name in subject.files[member].opens:
        names.setdefault(_stem(name), []).append(name)
    openable = set(map(_stem, _openable(subject, member))) if names else set()
    pairs = [pair for pair in subject.providers.chosen if not pair[1].preloaded]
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
        reached = [
            c for c in choices if subject.walk.files[member].folders.intersection(c[2].directories)
        ]
        name, layout, package = (reached or choices)[0]
        finding = None
        if not reached:
            finding = unreachable(subject, Check.DLOPEN, member, name, layout, package)
        elif not fitting:
            cause = f"it opens {name} with dlopen, and the layout {layout.name} has another version"
            message = f"{cause}. Use the layout that has it"
            finding = Finding(Check.DLOPEN, member, message, name, "warning")
        yield name, layout, package, finding


def unreachable(
    subject: Subject,
    check: Check,
    member: str,
    name: str,
    layout: Layout,
    package: Package,
) -> Finding:
    use = f"opens {name} with dlopen" if check is Check.DLOPEN else f"needs {name}"
    message = (
        f"it {use}, and its search path does not lead to {package.directories[0]}. Build or "
        f"repair the wheel with the layout {layout.name}. If its code loads that library first, "
    ) + how_to_declare(name)
    # A library that is open already needs no search path. NVIDIA has a package to open them.
    has_opener = "cuda-pathfinder" in required_names(subject.wheel.own_metadata)
    may_be_open = has_opener or subject.code.opens(name)
    return Finding(check, member, message, name, "warning" if may_be_open else "error")


def _openable(subject: Subject, member: str) -> Iterator[str]:
    """The names that the file gets without a sibling's folder: loaded already, or on its path."""
    yield from (*subject.options.provided, *subject.providers.brought_along)
    yield from subject.files[member].linkage.needed
    for other in subject.files:
        yield from subject.walk.files[other].inside
        if search_path.installed_folder(other) in subject.walk.files[member].folders:
            yield posixpath.basename(other)


def _stem(name: str) -> str:
    return name.partition(".so")[0].lower()
