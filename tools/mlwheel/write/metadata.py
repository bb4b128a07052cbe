"""Carries a wheel's identity into its METADATA, WHEEL, SBOM, folders and stamped files."""

from collections.abc import Iterable, Iterator

from mlwheel.plan import WheelPlan
from mlwheel.wheel import Headers, Identity, Packer, WheelFile, sbom
from mlwheel.wheel.requirements import with_own_project, with_siblings_pinned


def finished(plan: WheelPlan, files: Iterable[WheelFile], packer: Packer) -> Iterator[WheelFile]:
    """Every member but RECORD. A METADATA or WHEEL that needs no change keeps its bytes."""
    identity = plan.identity
    unwritten = {
        f"{identity.dist_info}/METADATA": final_metadata(plan.metadata, identity, plan.siblings),
        f"{identity.dist_info}/WHEEL": identity.stated_in(plan.wheel_info),
    }
    for file in plan.stamp.applied_to(files, identity.version, packer):
        top, slash, rest = file.member.name.partition("/")
        if slash and top in plan.folders:
            file = file.moved(f"{plan.folders[top]}/{rest}")
            if headers := unwritten.get(file.name):
                if headers.is_garbled or headers != Headers.parse(file.read()):
                    continue
                del unwritten[file.name]
        yield file
    yield from (packer.pack(name, [headers.dump()]) for name, headers in unwritten.items())
    yield from (packer.pack(name, [content]) for name, content in plan.generated.items())


def with_sbom(plan: WheelPlan, files: Iterable[WheelFile], packer: Packer) -> list[WheelFile]:
    """An SBOM from an earlier run is brought up to date, since it has hashes and the version."""
    name = f"{plan.identity.dist_info}/{sbom.FILE_NAME}"
    members = list(files)
    by_name = {file.member.name: file for file in members}
    if not (plan.of_natives.components or name in by_name):
        return members
    content = sbom.document(plan.identity, by_name, plan.of_natives.components, by_name.get(name))
    return [*(file for file in members if file.name != name), packer.pack(name, [content])]


def final_metadata(old: Headers, identity: Identity, siblings: Iterable[str]) -> Headers:
    return with_siblings_pinned(with_identity(old, identity), siblings, identity.version)


def with_identity(old: Headers, identity: Identity) -> Headers:
    """METADATA with the name and the version, also where the project requires itself."""
    new = with_own_project(old, identity.name, identity.version)
    return new.with_values("Name", [identity.name]).with_values("Version", [identity.version])
