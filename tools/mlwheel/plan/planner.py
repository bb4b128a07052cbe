"""The one plan for a wheel's native files, which Bazel's actions and the command all ask for."""

import posixpath
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.base.files import sha256_of
from mlwheel.formats.native import NativeFile
from mlwheel.plan.choices import Chooser
from mlwheel.plan.request import Request, Source
from mlwheel.plan.search import NotFoundError, Search
from mlwheel.systems import System
from mlwheel.systems.context import Context, Node, Shipped
from mlwheel.systems.edits import Bundle, Change, Closure, Relink, UnprovedTagError
from mlwheel.systems.walk import Walk
from mlwheel.wheel.identity import escaped_name
from mlwheel.wheel.sbom import Component, Origin


@dataclass(frozen=True)
class Plan:
    shipped: Shipped = field(default_factory=Shipped)
    """With the bundled libraries."""
    bundle: Bundle = field(default_factory=Bundle)
    components: tuple[Component, ...] = ()
    """What the SBOM says of those."""
    left: Mapping[str, str] = field(default_factory=dict)
    """The libraries that are neither bundled nor the system's, each with who provides it."""
    platform: str = ""
    """The tag, if one was to be proved."""

    def relink(self, member: str, asked: Relink) -> Relink:
        return asked.then(self.bundle.changes.get(member, Change()))

    def context(self, system: System) -> Context:
        """For the edit of one file."""
        return Context(system, self.shipped, system.providers())


def plan(source: Source, request: Request) -> Plan:
    system, bundling = source.system, request.bundling
    request.check_for(system)
    if not (source.files and request.needs_a_walk(system)):
        return Plan(source.shipped)
    if not (bundling and bundling.proves_tag):
        return _plan_for(source.platform, source, request)
    files = [file for some in source.files.values() for file in some]
    *older, newest = system.tags_to_try(source.platform, bundling.tag, files)
    for tag in older:
        with suppress(NotFoundError, UnprovedTagError):
            return _plan_for(tag, source, request)
    try:
        return _plan_for(newest, source, request)
    except UnprovedTagError as error:
        fix = "Name a newer tag, or build" if bundling.tag else "Build"
        raise InputError(f"{error}. {fix} on an older system") from None


def _plan_for(platform: str, source: Source, request: Request) -> Plan:
    system, bundling = source.system, request.bundling
    # A file for another CPU is never loaded.
    present = sorted({file.cpu for some in source.files.values() for file in some})
    cpus = [cpu for cpu in system.cpus_in(platform) or present if cpu in present]
    if not (cpus or request.may_match_nothing):
        raise InputError(
            f"its native files are for {', '.join(present)}, so it cannot be {platform}"
        )
    if not cpus:
        return Plan(source.shipped)
    leads: dict[Node, dict[str, Node]] = {}
    walks = [_walk(platform, cpu, source, request, leads) for cpu in cpus]
    proved = system.proved_tag(walks) if bundling and bundling.proves_tag else ""
    search = bundling.search if bundling else Search()
    digests = {n: sha256_of(n) for walk in walks for n in walk.files if isinstance(n, Path)}
    members = (member for walk in walks for member in walk.natives)
    closure = Closure(
        walks=walks,
        leads=leads,
        digests=digests,
        distribution=escaped_name(source.distribution),
        members=source.members,
        asked={m: request.for_member(m) for m in members if bundling or request.selects(m)},
        may_hold=bundling.search.may_hold if bundling else None,
    )
    _check_cpus(closure, source, search)
    bundle = system.bundle(closure)
    outside = (
        pair for walk in walks for one in walk.files.values() for pair in one.outside.items()
    )
    left = {need: who.name for need, who in outside if bundling and who and not who.is_system}
    shipped = replace(source.shipped, members=(*source.shipped.members, *sorted(bundle.libraries)))
    if shipped.uses_rpath is None:
        files = [
            *chain(*source.files.values()),
            *(o.user.file for w in walks for o in w.files.values()),
        ]
        shipped = replace(shipped, uses_rpath=any(file.linkage.uses_rpath for file in files))
    components = _components(closure, bundle, search)
    return Plan(shipped, bundle, components, dict(sorted(left.items())), proved)


def _walk(
    platform: str, cpu: str, source: Source, request: Request, leads: dict[Node, dict[str, Node]]
) -> Walk[Node]:
    system, bundling = source.system, request.bundling

    def as_asked(member: str, file: NativeFile) -> NativeFile:
        edit = request.for_member(member).needed
        edit = replace(edit, replace_needed={**source.shipped.aliases, **edit.replace_needed})
        return replace(
            file, linkage=system.spelt_as_in(file.linkage, edit).applied_to(file.linkage)
        )

    natives = {m: as_asked(m, f) for m, some in source.files.items() for f in some if f.cpu == cpu}
    excluded = bundling.excluded if bundling else ()
    context = Context(
        system=system,
        shipped=replace(source.shipped, members=tuple(natives)),
        providers=system.providers(
            source.metadata, cpu, source.pythons, request.relink.layouts, excluded
        ),
        platform=platform,
        is_strict=True,
        code=source.code,
        asked_folders=lambda member: request.for_member(member).directories,
    )
    walk: Walk[Node] = Walk(context, natives, chooser := Chooser(source, request, context, natives))
    for (node, need), error in chooser.missing.items():
        first = next(start for start, nodes in walk.processes.items() if node in nodes)
        user = first if node == first else f"{node}, which {first} loads,"
        raise NotFoundError(f"{user} needs {need}, and none was found for {cpu}. {error}")
    for node, targets in chooser.leads.items():
        leads.setdefault(node, {}).update(targets)
    return walk


def _check_cpus(closure: Closure, source: Source, search: Search) -> None:
    """A file for several CPUs names one library for all of them."""
    for node, targets in closure.leads.items() if closure.walks[1:] else ():
        for need, to in targets.items():
            files = search.read(source.system, to) if isinstance(to, Path) else source.files[to]
            users = [one for one in closure.loaded(node) if need in one.user.file.linkage.needed]
            cpus = sorted(one.user.file.cpu for one in users)
            if any(need in one.outside for one in users) or {*cpus} - {file.cpu for file in files}:
                raise InputError(
                    f"{node} needs {need}, and no one copy is for {' and '.join(cpus)}. "
                    "Make a wheel for each CPU"
                )


def _components(closure: Closure, bundle: Bundle, search: Search) -> tuple[Component, ...]:
    origins = search.origins(sorted(closure.digests))

    def needs(member: str, paths: Sequence[Path]) -> tuple[str, ...]:
        near = (m for m in bundle.libraries if posixpath.dirname(m) == posixpath.dirname(member))
        return tuple(sorted(other for other in near if bundle.libraries[other] in paths))

    return tuple(
        Component(
            member=member,
            name=path.name,
            sha256=closure.digests[path],
            origin=origins.get(path, Origin()),
            needs=needs(member, list(closure.bundled_by(path).values())),
        )
        for member, path in sorted(bundle.libraries.items())
    )
