"""Fills a plan from a finished wheel, and carries it out."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from mlwheel.base.errors import InputError, blame
from mlwheel.base.globs import matches
from mlwheel.base.progress import Progress
from mlwheel.bundle import Bundle, Search
from mlwheel.formats.zip import FAST
from mlwheel.native.relink import Neighbours, Relink, check_only
from mlwheel.native.systems import system_of
from mlwheel.wheel import Identity, Stamp, Wheel
from mlwheel.wheel.files import from_disk
from mlwheel.write import Edited, WheelPlan, carry_out, is_native


@dataclass(frozen=True)
class Repair:
    relink: Relink = field(default_factory=Relink)
    only: tuple[str, ...] = ()
    may_match_nothing: bool = False

    def selects(self, member: str) -> bool:
        return not self.only or matches(member, self.only)

    def for_member(self, member: str) -> Relink:
        return self.relink if self.selects(member) else Relink()


@dataclass(frozen=True)
class Bundling:
    search: Search
    excluded: tuple[str, ...] = ()
    tag: str = ""
    """The platform tag to prove. Empty asks for the lowest true one."""
    proves_tag: bool = True
    """False where an audit follows, whose waivers must have their say."""


@dataclass(frozen=True)
class Rewrite:
    wheel: Wheel
    identity: Identity
    output: Path
    repair: Repair | None
    stamp: Stamp = field(default_factory=Stamp)
    siblings: tuple[str, ...] = ()
    bundle: Bundle = field(default_factory=Bundle)


def rewrite(job: Rewrite, progress: Progress, threads: int | None = None) -> list[Edited]:
    """Writes the new wheel, and returns what was done to each native file that was selected."""
    with blame(job.wheel.path), ExitStack() as open_files:
        _check_any_tag(job)
        plan = _plan(job, open_files)
        return carry_out(plan, job.output, progress, threads, partial(_check_matched, job))


def _plan(job: Rewrite, open_files: ExitStack) -> WheelPlan:
    wheel, repair, bundle = job.wheel, job.repair, job.bundle
    files = dict(wheel.files)
    edits: dict[str, Relink] = {}
    libraries, unselected = [], []
    system = system_of(job.identity.platform)
    for library in bundle.libraries:
        source = open_files.enter_context(library.source.open("rb"))
        files[library.member] = from_disk(library.member, source)
    if system:
        edits = {name: Relink(edit) for name, edit in bundle.edits.items()}
    elif repair:
        for name, file in wheel.files.items():
            if not (repair.selects(name) or name in bundle.changes):
                unselected.append(file)
            elif is_native(file):
                edits[name] = bundle.relink(name, repair.for_member(name))
            if ".so" in name.rpartition("/")[2] and is_native(file):
                libraries.append(name)
        for library in bundle.libraries:
            edits[library.member] = bundle.relink(library.member, repair.for_member(library.member))
    return WheelPlan(
        identity=job.identity,
        metadata=wheel.metadata,
        wheel_info=wheel.wheel_info,
        files=files,
        edits=edits,
        neighbours=bundle.added_to(
            Neighbours.among(
                libraries,
                uses_rpath=False,
                are_equal=lambda a, b: files[a].digest == files[b].digest,
            )
        ),
        stamp=job.stamp,
        siblings=job.siblings,
        is_rpath_use_known=False,
        unselected=tuple(unselected),
        folders=wheel.folders_under(job.identity.stem),
        bundled=bundle.components,
        native_level=FAST,
        system=system,
        replaced=bundle.texts,
    )


def _check_any_tag(job: Rewrite) -> None:
    old, new = (identity.platform.split(".") for identity in (job.wheel.identity, job.identity))
    becomes_any = "any" in new and "any" not in old
    system = system_of(job.wheel.identity.platform)
    for name, file in job.wheel.files.items() if becomes_any else ():
        # Pure wheels such as pip's have Windows programs as data.
        is_library = (
            system and not name.endswith(".exe") and system.format.is_loadable(file.head(32))
        )
        if is_library or is_native(file):
            raise InputError(f"{name} is native code, so the wheel cannot be tagged `any`")


def _check_matched(job: Rewrite, edited: list[Edited]) -> None:
    if not job.repair or system_of(job.identity.platform):
        return
    check_only(job.repair.only, [result.file.name for result in edited])
    if edited or job.repair.may_match_nothing:
        return
    raise InputError("it holds no dynamic ELF file, so there is nothing to repair")
