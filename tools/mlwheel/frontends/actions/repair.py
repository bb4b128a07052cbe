"""The action of `ml_wheel_repair`."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from mlwheel.base.errors import InputError, blame
from mlwheel.base.progress import Progress
from mlwheel.base.text import as_warnings
from mlwheel.frontends.actions.request import BundleRequest, RelinkRequest
from mlwheel.plan import Request, Retag, plan_repair, plan_retag
from mlwheel.systems import Relink
from mlwheel.wheel import Identity, Stamp, open_wheel
from mlwheel.write.steps import carry_out, warnings_of


@dataclass(frozen=True)
class RepairRequest:
    identity: Identity
    output: Path
    wheel: Path
    bundle: BundleRequest | None = None
    name: str = ""
    relink: RelinkRequest = field(default_factory=RelinkRequest)
    siblings: tuple[str, ...] = ()
    stamp: Stamp = field(default_factory=Stamp)
    suffix: str | None = None
    version: str = ""


def run(request: RepairRequest) -> str:
    promised = request.identity
    with open_wheel(request.wheel, version=request.version) as wheel, ExitStack() as stack:
        # Analysis named the output from the input's file name, and only now can METADATA be read.
        retag = Retag(
            name=request.name,
            suffix=request.suffix,
            build=promised.build,
            python=promised.python,
            abi=promised.abi,
            platform=promised.platform,
        )
        identity = retag.applied_to(wheel.identity)
        if identity.stem != promised.stem:
            raise InputError(
                f"{wheel.path}: its METADATA gives {identity.stem}, and its file name gave "
                f"{promised.stem}. Set `distribution` and `version`"
            )
        relink, stamp, siblings = request.relink, request.stamp, request.siblings
        # Without edits to ask for, the rule also serves to retag a pure wheel.
        has_other_work = any([identity != wheel.identity, request.version, stamp.files, siblings])
        is_retag = relink.edits == Relink() and has_other_work and not request.bundle
        bundling = request.bundle.bundling if request.bundle else None
        asked = Request(relink.edits, relink.only, is_retag, bundling)
        plan = plan_repair(
            wheel, plan_retag(wheel, identity, stamp, siblings), asked, stack, Progress()
        )
        with blame(wheel.path):
            return as_warnings(warnings_of(plan, carry_out(plan, request.output, Progress())))
