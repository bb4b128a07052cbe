"""Plans the retag or the repair of a finished wheel."""

import posixpath
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from mlwheel.base.errors import InputError, blame
from mlwheel.base.globs import matches
from mlwheel.base.progress import Progress
from mlwheel.formats.linkage import Linkage
from mlwheel.formats.zip import FAST
from mlwheel.plan.choices import check_copy
from mlwheel.plan.planner import Plan, plan
from mlwheel.plan.request import Request, Source
from mlwheel.plan.wheel_plan import WheelPlan
from mlwheel.systems import HEAD_SIZE, Shipped, System, system_of
from mlwheel.systems.python_code import PythonCode
from mlwheel.systems.reading import read_natives
from mlwheel.wheel import Identity, Stamp, Wheel
from mlwheel.wheel.files import from_disk
from mlwheel.wheel.requirements import admitted_pythons


def plan_retag(
    wheel: Wheel, identity: Identity, stamp: Stamp, siblings: tuple[str, ...] = ()
) -> WheelPlan:
    old, new = (one.platform.split(".") for one in (wheel.identity, identity))
    old_system = system_of(wheel.identity.platform)
    with blame(wheel.path):
        for name, file in wheel.files.items() if "any" in new and "any" not in old else ():
            # Pure wheels such as pip's have Windows programs as data.
            if not name.endswith(".exe") and old_system.is_native(file.head(HEAD_SIZE)):
                raise InputError(f"{name} is native code, so the wheel cannot be tagged `any`")
    return WheelPlan(
        identity=identity,
        metadata=wheel.metadata,
        wheel_info=wheel.wheel_info,
        files=wheel.files,
        system=system_of(identity.platform),
        of_natives=Plan(),
        edits={},
        stamp=stamp,
        siblings=siblings,
        folders=wheel.folders_under(identity.stem),
        native_level=FAST,
    )


def plan_repair(
    wheel: Wheel, retagged: WheelPlan, request: Request, open_files: ExitStack, progress: Progress
) -> WheelPlan:
    """`open_files` takes the bundled libraries."""
    system, files, edits, unchanged, unselected = retagged.system, dict(wheel.files), {}, {}, []
    with blame(wheel.path):
        source = _source(wheel, retagged.identity, system, request, progress)
        natives = plan(source, request)
        for member, path in natives.bundle.libraries.items():
            files[member] = from_disk(member, open_files.enter_context(path.open("rb")))
        context = natives.context(system)
        machine = request.machine
        check = partial(check_copy, source, machine, context) if machine else None
        for member, file in files.items():
            if not (request.selects(member) or member in natives.bundle.changes):
                unselected.append(file)
            elif system.is_native(file.head(HEAD_SIZE)):
                edits[member] = replace(
                    natives.relink(member, request.for_member(member)), check_copy=check
                )
        # What has been read once need not be inflated again, only to find nothing to do.
        for member in edits.keys() & source.files.keys():
            with blame(member):
                known = [one for one in source.files[member] if one.is_dynamic]
                if known and not system.edit(known, member, edits[member], context):
                    unchanged[member] = Linkage.merged([one.linkage for one in known])
                    del edits[member]
    return replace(
        retagged,
        identity=replace(
            retagged.identity, platform=natives.platform or retagged.identity.platform
        ),
        files=files,
        of_natives=natives,
        edits=edits,
        request=request,
        unchanged=unchanged,
        unselected=tuple(unselected),
    )


def _source(
    wheel: Wheel, identity: Identity, system: System, request: Request, progress: Progress
) -> Source:
    members = wheel.files.values()
    is_read, bundling = request.needs_a_walk(system), request.bundling
    files, damage = read_natives(system, members if is_read else (), progress, quickly=not bundling)
    for member in sorted(damage):
        raise InputError(f"{damage[member]}. Build or download the wheel again", member)
    named = (one for one in members if matches(posixpath.basename(one.name), system.library_globs))
    natives = files if is_read else [f.name for f in named if system.is_native(f.head(HEAD_SIZE))]
    return Source(
        system=system,
        shipped=Shipped.among(
            system, natives, lambda one, other: wheel.files[one].digest == wheel.files[other].digest
        ),
        files=files,
        opened=lambda member: wheel.files[member].spooled(),
        members=wheel.files,
        distribution=identity.name,
        platform=identity.platform,
        pythons=admitted_pythons(identity.python, identity.abi),
        metadata=wheel.own_metadata,
        code=PythonCode(members),
    )
