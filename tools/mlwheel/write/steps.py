"""Edits the native files, finishes the metadata, and writes."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO

from mlwheel.base.errors import writing_in
from mlwheel.base.progress import Progress
from mlwheel.formats.zip import Deflater
from mlwheel.wheel import Packer, write_wheel
from mlwheel.write.bridges import bridges
from mlwheel.write.metadata import finished, with_sbom
from mlwheel.write.natives import Edited, edit_natives
from mlwheel.write.plan import WheelPlan

# Inflating a file takes one thread, so a few go at once to keep the compressor fed.
_MOST_FILES_AT_ONCE = 4


def carry_out(
    plan: WheelPlan,
    output: Path,
    progress: Progress,
    threads: int | None = None,
    check: Callable[[list[Edited]], None] = lambda _: None,
) -> list[Edited]:
    """Returns what was done to each dynamic file. `check` may refuse that before the write."""
    folder = output.parent
    with writing_in(folder), ExitStack() as stack:

        def new_spool() -> IO[bytes]:
            # Beside the output, since /tmp may be memory. Without a name, a kill leaves nothing.
            return stack.enter_context(tempfile.TemporaryFile(dir=folder))

        deflater = stack.enter_context(closing(Deflater(threads, plan.native_level)))
        at_once = min(deflater.threads, len(plan.edits), _MOST_FILES_AT_ONCE)
        spools = [new_spool() for _ in range(at_once)]
        edited = edit_natives(plan, deflater, spools, folder, progress) if plan.edits else []
        check(edited)

        thorough = stack.enter_context(closing(Deflater(threads)))
        packer = Packer(new_spool(), thorough.deflate if plan.compress else None)
        by_name = {**plan.files, **{result.file.name: result.file for result in edited}}
        by_name |= {name: packer.pack(name, [text]) for name, text in plan.replaced.items()}
        files = with_sbom(plan, finished(plan, by_name.values(), packer), packer)
        files += bridges(plan.identity, files, plan.import_roots, packer)
        if not plan.compress:
            files = [packer.repack(file) if file.member.deflated else file for file in files]
        write_wheel(output, plan.identity, files, packer, progress)
    return edited
