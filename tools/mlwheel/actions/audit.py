"""Writes the audit's report, whatever it finds. `validate` then fails on it."""

import json
from collections.abc import Iterator
from pathlib import Path

from mlwheel.actions.assemble import final_name
from mlwheel.actions.request import Request, read_index
from mlwheel.audit import Native, Options, audit_wheel
from mlwheel.audit.facts import Facts
from mlwheel.audit.subject import LeftOut
from mlwheel.audit.variants import Unresolved
from mlwheel.native.layout import load_layout
from mlwheel.progress import Progress
from mlwheel.wheel import Identity


def run(request: Request) -> None:
    options = Options(
        layouts=tuple(map(load_layout, request["layouts"])),
        provided=tuple(request["provided"]),
        gpu_architectures=tuple(request["gpu_architectures"]),
        pypi=request["pypi"],
        # A repair has no index action.
        is_from_ml_wheel=bool(request["index"]),
        size_budget_mib=request["size_budget_mib"],
        waivers=request["waivers"],
        absolute_paths="error",
        left_out={name: LeftOut(**fields) for name, fields in request["left_out"].items()},
    )
    report = audit_wheel(Path(request["wheel"]), options, Progress(), dict(_known(request)))
    Path(request["json"]).write_text(json.dumps(report.to_json(), indent=2) + "\n")
    Path(request["text"]).write_text(report.to_text(), encoding="utf-8")


def _known(request: Request) -> Iterator[tuple[str, Native]]:
    renames = read_index(request["index"]).renames if request["packed"] else {}
    for packed in request["packed"]:
        if found := json.loads(Path(packed["facts"]).read_bytes())["elf"]:
            symbols = packed["symbols"] and json.loads(Path(packed["symbols"]).read_bytes())
            native = Native(
                Facts.from_json(found["facts"]),
                found["unlisted_exports"],
                packed["entry_point"],
                Unresolved(**symbols) if symbols else None,
            )
            member = renames.get(packed["member"], packed["member"])
            yield final_name(member, Identity(**request["identity"])), native
