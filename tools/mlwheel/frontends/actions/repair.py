"""The action of `ml_wheel_repair`."""

from dataclasses import dataclass, field
from pathlib import Path

from mlwheel.base.errors import InputError
from mlwheel.base.progress import Progress
from mlwheel.base.text import as_warnings
from mlwheel.bundle import Bundle
from mlwheel.frontends.actions.request import BundleRequest, RelinkRequest
from mlwheel.native.systems import system_of
from mlwheel.rewrite import Bundling, Repair, Retag, Rewrite, rewrite
from mlwheel.rewrite.other_systems import settle
from mlwheel.rewrite.survey import survey
from mlwheel.wheel import Identity, Stamp, open_wheel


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
    with open_wheel(request.wheel, version=request.version) as wheel:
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
        is_retag = relink.edits == Repair().relink and has_other_work
        repair = Repair(relink.edits, relink.only, may_match_nothing=is_retag)
        bundle = Bundle()
        if system := system_of(identity.platform):
            if request.bundle:
                raise InputError(f"`bundle` is only for Linux. For {system.name}, use the command")
            bundle, _ = settle(system, wheel, identity, repair, None, Progress())
        elif asked := request.bundle:
            bundling = Bundling(asked.search, asked.provided, identity.platform, proves_tag=False)
            bundle, _ = survey(wheel, identity, repair, bundling, Progress())
        job = Rewrite(wheel, identity, request.output, repair, stamp, siblings, bundle)
        rewrite(job, Progress())
    return as_warnings(bundle.warnings)
