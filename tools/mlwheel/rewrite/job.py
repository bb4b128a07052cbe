"""Fills a plan from a finished wheel, and carries it out."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from mlwheel.archive import FAST
from mlwheel.errors import InputError, blame
from mlwheel.globs import matches
from mlwheel.native.relink import Neighbours, Relink, check_only
from mlwheel.pipeline import Edited, WheelPlan, carry_out, is_native
from mlwheel.progress import Progress
from mlwheel.wheel import Identity, Stamp, Wheel


@dataclass(frozen=True)
class Repair:
    relink: Relink = field(default_factory=Relink)
    only: tuple[str, ...] = ()
    may_match_nothing: bool = False


@dataclass(frozen=True)
class Rewrite:
    wheel: Wheel
    identity: Identity
    output: Path
    repair: Repair | None
    stamp: Stamp = field(default_factory=Stamp)
    siblings: tuple[str, ...] = ()


def rewrite(job: Rewrite, progress: Progress, threads: int | None = None) -> list[Edited]:
    """Writes the new wheel, and returns what was done to each native file that was selected."""
    with blame(job.wheel.path):
        _check_any_tag(job)
        plan = _with_repair(_retag_plan(job), job.repair) if job.repair else _retag_plan(job)
        return carry_out(plan, job.output, progress, threads, partial(_check_matched, job))


def _retag_plan(job: Rewrite) -> WheelPlan:
    return WheelPlan(
        identity=job.identity,
        metadata=job.wheel.metadata,
        wheel_info=job.wheel.wheel_info,
        files=job.wheel.files,
        edits={},
        neighbours=Neighbours({}, uses_rpath=False),
        stamp=job.stamp,
        siblings=job.siblings,
        folders=job.wheel.folders_under(job.identity.stem),
    )


def _with_repair(plan: WheelPlan, repair: Repair) -> WheelPlan:
    files = plan.files
    selected = {name: file for name, file in files.items() if matches(name, repair.only or ["*"])}
    libraries = (
        n for n, file in files.items() if ".so" in n.rpartition("/")[2] and is_native(file)
    )
    return replace(
        plan,
        edits={name: repair.relink for name, file in selected.items() if is_native(file)},
        neighbours=Neighbours.among(libraries, uses_rpath=False),
        is_rpath_use_known=False,
        unselected=tuple(file for name, file in files.items() if name not in selected),
        native_level=FAST,
    )


def _check_any_tag(job: Rewrite) -> None:
    old, new = (identity.platform.split(".") for identity in (job.wheel.identity, job.identity))
    if "any" in new and "any" not in old:
        for file in filter(is_native, job.wheel.files.values()):
            raise InputError(f"{file.name} is native code, so the wheel cannot be tagged `any`")


def _check_matched(job: Rewrite, edited: list[Edited]) -> None:
    if not job.repair:
        return
    check_only(job.repair.only, [result.file.name for result in edited])
    if edited or job.repair.may_match_nothing:
        return
    if (platform := job.wheel.identity.platform).startswith(("macosx", "win")):
        raise InputError(f"it is for {platform}, and only ELF files can be repaired")
    raise InputError("it holds no dynamic ELF file, so there is nothing to repair")
