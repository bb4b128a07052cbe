"""The action of `ml_wheel_repair`."""

from pathlib import Path

from mlwheel.actions.request import Request, parse_relink, parse_stamp
from mlwheel.errors import InputError
from mlwheel.progress import Progress
from mlwheel.rewrite import Repair, Retag, Rewrite, rewrite
from mlwheel.wheel import Identity, open_wheel


def run(request: Request) -> None:
    promised = Identity(**request["identity"])
    with open_wheel(Path(request["wheel"]), version=request["version"] or None) as wheel:
        # Analysis named the output from the input's file name, and only now can METADATA be read.
        retag = Retag(
            name=request["name"] or None,
            suffix=request["suffix"],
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
        relink, only = parse_relink(request["relink"]), tuple(request["relink"]["only"])
        # Without edits to ask for, the rule also serves to retag a pure wheel.
        stamp, siblings = parse_stamp(request["stamp"]), tuple(request["siblings"])
        has_other_work = any(
            [identity != wheel.identity, request["version"], stamp.files, siblings]
        )
        is_retag = relink == Repair().relink and has_other_work
        repair = Repair(relink, only, may_match_nothing=is_retag)
        output = Path(request["output"])
        rewrite(Rewrite(wheel, identity, output, repair, stamp, siblings), Progress())
