"""Carries out a plan's steps, and brings what they make into the output folder."""

import logging
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mlwheel.audit import Options
from mlwheel.audit.auditor import audit_wheel
from mlwheel.base.errors import InputError, blame
from mlwheel.base.files import copy_whole, creating
from mlwheel.base.progress import Progress
from mlwheel.base.text import show
from mlwheel.frontends.source_builds.plan import Step
from mlwheel.frontends.source_builds.runner import Runner
from mlwheel.frontends.tree import Content, OwnedTree
from mlwheel.plan import Request, plan_repair, plan_retag
from mlwheel.providers.layout import load_layout
from mlwheel.systems import Relink
from mlwheel.wheel import Stamp, open_wheel
from mlwheel.wheel.files import blocks_of, digest_of
from mlwheel.write.steps import carry_out

_REJECTED = "rejected"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Finishing:
    folder: Path
    repair: bool
    audit: bool
    waivers: Mapping[str, str]


def build_all(runner: Runner, bazel: Sequence[str], steps: Sequence[Step], how: Finishing) -> None:
    """A wheel that fails its audit does not stop the others, which may take hours."""
    rejected = []
    for step in steps:
        if runner.is_dry_run:
            runner.run(step.command(bazel))
            continue
        with creating(how.folder):
            paths = _run_step(runner, bazel, step, how.folder)
        for path in paths:
            if path.is_dir():
                _copy_tree(path, how.folder / path.name)
            elif path.suffix != ".whl":
                copy_whole(path, how.folder / path.name)
            elif not finish(path, step, how):
                rejected.append(path.name)
    if rejected:
        raise InputError(
            f"the audit found errors in {', '.join(rejected)}, which is now in "
            f"{how.folder / _REJECTED}. Fix them, or pass --waive or --no_audit"
        )


def _run_step(runner: Runner, bazel: Sequence[str], step: Step, folder: Path) -> list[Path]:
    before = _wheels_in(folder)
    runner.run(step.command(bazel))
    if "--editable" in step.after:
        return []
    if step.verb == "run":
        # The program writes into the folder itself, and Bazel does not know what.
        new = [path for path, state in _wheels_in(folder).items() if before.get(path) != state]
        # They stay there if finishing them fails.
        paths = [_move_into(path, folder / _REJECTED) for path in new]
    else:
        outputs = runner.outputs(bazel, step)
        paths = [
            path for path in outputs if path.is_dir() or path.name.endswith((".whl", ".tar.gz"))
        ]
        for path in paths:
            _check_apart(path, folder)
    if not paths:
        raise InputError(f"{step.targets[0]} has made no wheel")
    return paths


def _check_apart(built: Path, folder: Path) -> None:
    ours = {os.path.realpath(path) for path in (folder, folder / _REJECTED)}
    if ours & {str(built.parent.resolve()), str(built.resolve().parent)}:
        raise InputError(
            f"{built}: the output would replace this file of Bazel's. Choose another --output_path"
        )


def _wheels_in(folder: Path) -> dict[Path, tuple[int, int]]:
    states = {
        path: path.stat() for path in folder.iterdir() if path.suffix == ".whl" and path.is_file()
    }
    return {path: (state.st_ino, state.st_ctime_ns) for path, state in sorted(states.items())}


def finish(built: Path, step: Step, how: Finishing) -> bool:
    """Whether it has passed. Only a finished wheel gets its name in the output folder."""
    layouts = (load_layout(step.layout),) if step.layout else ()
    with tempfile.TemporaryDirectory(dir=how.folder, prefix=".") as scratch:
        wheel = Path(scratch, built.name)
        with open_wheel(built) as source, ExitStack() as stack:
            if how.repair:
                _log.info("repairing %s", built.name)
                request = Request(Relink(layouts=layouts), may_match_nothing=True)
                wheel = Path(scratch, source.identity.file_name)
                retag = plan_retag(source, source.identity, Stamp())
                plan = plan_repair(source, retag, request, stack, Progress())
                with blame(built):
                    carry_out(plan, wheel, Progress())
            else:
                copy_whole(built, wheel)
        has_passed = True
        if how.audit:
            options = Options(
                layouts=layouts,
                gpu_architectures=step.gpu_architectures,
                waivers={**step.waivers, **how.waivers},
            )
            report = audit_wheel(wheel, options, Progress())
            print(report.to_text(), end="", flush=True)
            has_passed = not report.has_errors
        place = _move_into(wheel, how.folder if has_passed else how.folder / _REJECTED)
    if built.parent == how.folder / _REJECTED and built != place:
        built.unlink()
        with suppress(OSError):
            built.parent.rmdir()
    if not has_passed and (how.folder / place.name).exists():
        _log.warning("%s is from an earlier build", how.folder / place.name)
    show(f"wrote {place}")
    return has_passed


def _move_into(path: Path, folder: Path) -> Path:
    with creating(folder):
        return path.replace(folder / path.name)


def _copy_tree(source: Path, target: Path) -> None:
    paths = [
        Path(folder, name)
        for folder, _, names in os.walk(source, followlinks=True)
        for name in names
    ]
    contents = {
        str(path.relative_to(source)): Content(
            digest_of(_blocks(path)), partial(_blocks, path), os.access(path, os.X_OK)
        )
        for path in paths
    }
    for notice in OwnedTree(target, ".ml_wheel/files.json").replace_with(contents).notices:
        _log.warning(notice)
    show(f"wrote {target}, for pip install -e")


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from blocks_of(file)
