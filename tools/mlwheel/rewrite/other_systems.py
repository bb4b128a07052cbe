"""Settles the whole repair of a wheel for Windows or macOS, from one reading of its files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from mlwheel.audit.contents import read_binaries
from mlwheel.base.errors import InputError, blame
from mlwheel.base.progress import Progress
from mlwheel.bundle import Bundle, SystemSearch, for_macos, for_windows
from mlwheel.bundle.outside import Job
from mlwheel.formats.binary import Binary
from mlwheel.formats.linkage import Edit
from mlwheel.native import systems
from mlwheel.native.relink import check_only
from mlwheel.native.systems import MACOS, System
from mlwheel.rewrite.job import Bundling, Repair
from mlwheel.wheel import Identity, Wheel


def settle(
    system: System,
    wheel: Wheel,
    identity: Identity,
    repair: Repair,
    bundling: Bundling | None,
    progress: Progress,
) -> tuple[Bundle, Identity]:
    with blame(wheel.path):
        _check_options(system, repair, bundling)
        found, damage = read_binaries(wheel, system.format, progress)
        for finding in damage:
            raise InputError(f"{finding.file}: {finding.message}")
        cpus = systems.promises(identity.platform)
        files = {m: some for m, some in found.items() if any(one.cpu in cpus for one in some)}
        if not (files or repair.may_match_nothing):
            raise InputError(
                f"it holds no native file for {identity.platform}, so there is nothing to repair"
            )
        check_only(repair.only, list(files), "native")

        asked = {m: _spelt_as_in(some, repair.for_member(m).needed) for m, some in files.items()}
        as_asked = {
            member: [replace(one, linkage=asked[member].applied_to(one.linkage)) for one in some]
            for member, some in files.items()
        }
        search, relink = bundling and bundling.search, repair.relink
        job = Job(
            system=system,
            wheel=wheel,
            identity=identity,
            shipped=systems.Shipped(
                system, as_asked, wheel.metadata, bundling.excluded if bundling else ()
            ),
            selected=list(filter(repair.selects, files)),
            asked=relink.needed,
            directories=[
                *relink.directories,
                *(d for one in relink.layouts for d in one.directories),
            ],
            search=search.more_folders if isinstance(search, SystemSearch) else None,
        )
        bundle = (for_macos if system is MACOS else for_windows).planned(job)

        edits = {}
        for library in bundle.libraries:
            with library.source.open("rb") as file:
                files[library.member] = system.format.read(file)
            edits[library.member] = bundle.edits[library.member]
        for member in job.selected:
            edit = _joined(asked[member], bundle.edits.get(member, Edit()))
            if edit != Edit() or (system is MACOS and any(map(_needs_signing, files[member]))):
                edits[member] = edit
        warnings = (*bundle.warnings, *_lost_signatures(system, files, edits))
        if bundling:
            added = [one for library in bundle.libraries for one in files[library.member]]
            needed = [one for member in job.shipped.essential for one in files[member]]
            identity = replace(identity, platform=systems.raised(identity.platform, added + needed))
        return replace(bundle, edits=edits, warnings=warnings), identity


def _check_options(system: System, repair: Repair, bundling: Bundling | None) -> None:
    for option, is_given in {
        "--remove-needed": repair.relink.needed.remove_needed,
        "--search-path-tag": repair.relink.path_tag,
        "--plat": bundling and bundling.tag,
    }.items():
        if is_given:
            raise InputError(f"it is for {system.name}, and {option} is only for Linux")


def _spelt_as_in(binaries: Sequence[Binary], edit: Edit) -> Edit:
    """Only what applies to this file. Both systems ignore case."""
    needed = systems.merged(binaries).needed
    new_names = {old.lower(): new for old, new in edit.replace_needed.items()}
    renamed = {name: new_names[name.lower()] for name in needed if name.lower() in new_names}
    added = tuple(name for name in edit.add_needed if name not in needed)
    return Edit(add_needed=added, replace_needed=renamed)


def _joined(first: Edit, second: Edit) -> Edit:
    later = second.replace_needed
    renamed = {old: later.get(new, new) for old, new in first.replace_needed.items()}
    added = tuple(later.get(name, name) for name in first.add_needed)
    return replace(second, add_needed=added, replace_needed={**later, **renamed})


def _needs_signing(binary: Binary) -> bool:
    return binary.has_stale_signature or (binary.cpu == "arm64" and not binary.signature)


def _lost_signatures(
    system: System, files: Mapping[str, Sequence[Binary]], edits: Mapping[str, Edit]
) -> Iterator[str]:
    for member, edit in edits.items():
        is_edited = system is MACOS or edit != Edit()
        if is_edited and any(one.signature == "real" for one in files[member]):
            fate = "replaces that with an ad hoc one" if system is MACOS else "removes that"
            yield f"{member} has its maker's signature, and the repair {fate}. Sign it again after"
