"""Edits native files: one for the pack action, or those of a plan, several at a time."""

import posixpath
import queue
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

from mlwheel.base.errors import blame
from mlwheel.base.progress import Progress
from mlwheel.base.threads import in_threads
from mlwheel.formats.linkage import Linkage
from mlwheel.formats.spliced import Piece, Spliced
from mlwheel.formats.zip import Deflater
from mlwheel.plan import WheelPlan
from mlwheel.systems import HEAD_SIZE, Context, Relink
from mlwheel.wheel import WheelFile
from mlwheel.wheel.files import pack_edit

_T = TypeVar("_T")
_Advance = Callable[[int], None]


class Outcome(NamedTuple):
    before: Linkage
    after: Linkage
    pieces: Sequence[Piece] = ()
    """The new file, unless the old one is right as it is."""
    warning: str = ""

    def applied_to(self, stream: IO[bytes]) -> IO[bytes]:
        return Spliced(stream, self.pieces) if self.pieces else stream


class Edited(NamedTuple):
    file: WheelFile
    outcome: Outcome


def edit_native(stream: IO[bytes], member: str, relink: Relink, context: Context) -> Outcome | None:
    """None for a static file."""
    system = context.system
    if not (files := [one for one in system.read(stream, quickly=True) if one.is_dynamic]):
        return None
    before, warning = Linkage.merged([one.linkage for one in files]), ""
    if not (edit := system.edit(files, member, relink, context)):
        return Outcome(before, before)
    if any(one.signature == "real" for one in files):
        warning = f"{member} has its maker's signature, which the edit voids. Sign it again after"
    pieces = system.apply(stream, edit, posixpath.basename(member))
    return Outcome(before, edit.applied_to(before), pieces, warning)


def edit_natives(
    plan: WheelPlan,
    deflater: Deflater,
    spools: Sequence[IO[bytes]],
    scratch: Path,
    progress: Progress,
) -> list[Edited]:
    """Works on as many files at once as there are `spools`, which take what is compressed."""
    idle_spools: queue.SimpleQueue[IO[bytes]] = queue.SimpleQueue()
    for spool in spools:
        idle_spools.put(spool)

    def each(
        stage: str, files: list[WheelFile], work: Callable[[WheelFile, _Advance], _T]
    ) -> list[_T]:
        progress.begin(stage, 2 * sum(file.member.size for file in files))
        # The largest first: while it inflates on one core, the others keep the rest busy.
        files = sorted(files, key=lambda file: -file.member.size)
        return in_threads(work, files, len(spools), progress)

    def edit(context: Context, file: WheelFile, advance: _Advance) -> Edited | WheelFile | None:
        """Returns None for a static file, and the file itself if it must wait."""
        relink = plan.edits[file.name]
        with file.unpacked(scratch, advance) as content, blame(file.name):
            if not (outcome := edit_native(content.file, file.name, relink, context)):
                return None
            is_first_path = outcome.after.runpath and not outcome.before.search_path
            if is_first_path and context.shipped.uses_rpath is None and not relink.path_tag:
                return file
            if not (outcome.pieces or file.name in plan.of_natives.bundle.libraries):
                advance(file.member.size)
                return Edited(file, outcome)
            pieces, spool = outcome.pieces or [range(file.member.size)], idle_spools.get()
            try:
                return Edited(pack_edit(content, pieces, deflater, spool, advance), outcome)
            finally:
                idle_spools.put(spool)

    def uses_rpath(file: WheelFile, advance: _Advance) -> bool:
        with file.spooled(scratch, advance) as copy, blame(file.name):
            return any(one.linkage.uses_rpath for one in plan.system.read(copy, quickly=True))

    # Which kind of search path a file gets as its first depends on all the others. Rather than
    # inflate everything twice to learn that, such files wait for a second round.
    context = plan.of_natives.context(plan.system)
    first = each("repairing", [plan.files[name] for name in plan.edits], partial(edit, context))
    done = [Edited(plan.files[name], Outcome(one, one)) for name, one in plan.unchanged.items()]
    done += (result for result in first if isinstance(result, Edited))
    if waiting := [result for result in first if isinstance(result, WheelFile)]:
        has_rpath = any(result.outcome.before.uses_rpath for result in done)
        if plan.unselected and not has_rpath:
            others = [f for f in plan.unselected if plan.system.is_native(f.head(HEAD_SIZE))]
            has_rpath = any(each("reading the other files", others, uses_rpath))
        context = replace(context, shipped=replace(context.shipped, uses_rpath=has_rpath))
        second = each("adding search paths", waiting, partial(edit, context))
        done += (result for result in second if isinstance(result, Edited))
    return sorted(done, key=lambda result: result.file.name)
