"""The part of the index that decides what an `ml_wheel` bundles."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mlwheel.bundle import Bundle, Exemptions, User, find_closure, named
from mlwheel.bundle.search import marks_of
from mlwheel.formats import elf
from mlwheel.frontends.actions.metadata import own_requirements
from mlwheel.frontends.actions.project import read_project
from mlwheel.frontends.actions.request import BundleRequest, MetadataRequest, RelinkRequest
from mlwheel.native import policy
from mlwheel.native.relink import Neighbours
from mlwheel.native.siblings import Siblings


@dataclass(frozen=True)
class Indexed:
    """A native file of the wheel."""

    member: str
    source: Path
    linkage: elf.Linkage
    cpu: str
    is_executable: bool


@dataclass(frozen=True)
class Bundling(BundleRequest):
    distribution: str
    metadata: MetadataRequest
    needed: Mapping[str, elf.Edit]
    """The NEEDED edits of each member's own rule."""
    platform: str
    relink: RelinkRequest

    def user(self, native: Indexed, linked_folders: tuple[str, ...]) -> User:
        relink = self.relink.for_member(native.member, self.needed.get(native.member))
        linkage, folders = relink.needed.applied_to(native.linkage), relink.directories
        marks = partial(marks_of, native.source)
        return User(native.cpu, linkage, native.is_executable, folders + linked_folders, marks)

    def plan(self, users: Mapping[str, User], neighbours: Neighbours) -> Bundle:
        if not users:
            return Bundle()
        # A file for another CPU is never loaded.
        cpu = policy.cpu_of(self.platform.partition(".")[0]) or next(iter(users.values())).cpu
        users = {member: user for member, user in users.items() if user.cpu == cpu}
        project = read_project(self.metadata).metadata
        required = project.values("Requires-Dist") + own_requirements(self.metadata)
        linked = self.relink.linked
        metadata = linked.required_by(
            project.with_values("Requires-Dist", required),
            dict.fromkeys(linked.versions, ()),
            self.provided,
        )
        siblings = Siblings(metadata, self.relink.edits.layouts)
        exemptions = Exemptions(policy.governing(self.platform, cpu), siblings, self.provided)
        search, own = self.search, neighbours.libraries
        shipped = {**{old: own.get(new, ()) for old, new in neighbours.aliases.items()}, **own}
        closure = find_closure(users, shipped, exemptions, search)
        return named(closure, self.distribution, users, exemptions, search)
