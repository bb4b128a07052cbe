"""Edits the native files, finishes the metadata, and writes."""

import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO

from mlwheel.base.errors import InputError, writing_in
from mlwheel.base.progress import Progress
from mlwheel.base.threads import MOST_FILES_AT_ONCE
from mlwheel.formats.zip import Deflater
from mlwheel.plan import WheelPlan
from mlwheel.plan.request import check_only
from mlwheel.wheel import Packer, write_wheel
from mlwheel.write.bridges import bridges
from mlwheel.write.metadata import finished, with_sbom
from mlwheel.write.natives import Edited, edit_natives


def carry_out(
    plan: WheelPlan, output: Path, progress: Progress, threads: int | None = None
) -> list[Edited]:
    """Returns what was done to each dynamic file."""
    folder = output.parent
    with writing_in(folder), ExitStack() as stack:

        def new_spool() -> IO[bytes]:
            # Beside the output, since /tmp may be memory. Without a name, a kill leaves nothing.
            return stack.enter_context(tempfile.TemporaryFile(dir=folder))

        deflater = stack.enter_context(closing(Deflater(threads, plan.native_level)))
        at_once = min(deflater.threads, len(plan.edits), MOST_FILES_AT_ONCE) or 1
        spools = [new_spool() for _ in range(at_once)]
        has_natives = plan.edits or plan.unchanged
        edited = edit_natives(plan, deflater, spools, folder, progress) if has_natives else []
        if plan.request:
            check_only(plan.request.only, [result.file.name for result in edited])
            if not (edited or plan.request.may_match_nothing):
                cause = f"it holds no dynamic native file for {plan.system.name}"
                raise InputError(f"{cause}, so there is nothing to repair")

        thorough = stack.enter_context(closing(Deflater(threads)))
        packer = Packer(new_spool(), thorough.deflate if plan.compress else None)
        by_name = {**plan.files, **{result.file.name: result.file for result in edited}}
        by_name |= {name: packer.pack(name, [text]) for name, text in plan.hooked.items()}
        files = with_sbom(plan, finished(plan, by_name.values(), packer), packer)
        files += bridges(plan.identity, files, plan.import_roots, packer)
        if not plan.compress:
            files = [packer.repack(file) if file.member.deflated else file for file in files]
        write_wheel(output, plan.identity, files, packer, progress)
    return edited


def warnings_of(plan: WheelPlan, edited: list[Edited]) -> list[str]:
    own = (result.outcome.warning for result in edited if result.outcome.warning)
    return [*plan.of_natives.bundle.warnings, *own]
