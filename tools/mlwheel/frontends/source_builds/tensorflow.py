"""Builds TensorFlow in a checkout, which it clones if asked."""

import itertools
import logging
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mlwheel.base.files import creating, replacing
from mlwheel.frontends.source_builds import tensorflow_plan
from mlwheel.frontends.source_builds.finish import Finishing, build_all
from mlwheel.frontends.source_builds.machine import Machine
from mlwheel.frontends.source_builds.runner import VERBATIM, Runner
from mlwheel.frontends.source_builds.tensorflow_plan import Build, Facts

_BAZELRC = ".tf_configure.bazelrc"
# A tag can be moved, so these are checked even if the user names no commit.
_KNOWN_COMMITS = {"v2.21.0": "a481b10260dfdf833a1b16007eead49c1d7febf3"}
REPOSITORY = "https://github.com/tensorflow/tensorflow.git"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tools:
    """The flags that name the sources and the programs, as the user gave them."""

    repository: str
    ref: str
    commit: str
    bazel_path: str
    bazel_startup_options: Sequence[str]
    compiler: str


def build(options: Build, tools: Tools, runner: Runner, how: Finishing) -> None:
    machine = Machine(runner.folder, runner.is_dry_run)
    tensorflow_plan.check(options)
    machine.check_output(how.folder)
    compiler = None
    if tools.compiler:
        compiler = machine.compiler(tools.compiler, "--compiler", "clang", "gcc")
    tensorflow_plan.check_compiler(options, compiler)
    _get_sources(machine, tools, runner)

    # A checkout that has this config brings a clang of its own.
    if not (compiler or "clang_local" in machine.configs()):
        compiler = machine.compiler("", "--compiler", "clang")
    bazel, version = machine.bazel(tools.bazel_path)
    plan = tensorflow_plan.build(options, Facts(compiler, machine.configs(), version[0]))
    machine.check_configs(plan)

    path = runner.folder / _BAZELRC
    if runner.is_dry_run:
        _log.info("%s would hold:\n%s", _BAZELRC, plan.bazelrc, extra=VERBATIM)
    else:
        if path.exists() and not machine.text(_BAZELRC).startswith(tensorflow_plan.HEADER):
            names = (Path(f"{path}.old{number or ''}") for number in itertools.count())
            saved = path.replace(next(name for name in names if not name.exists()))
            _log.info("the old %s is now %s", _BAZELRC, saved.name)
        with replacing(path) as file:
            file.write(plan.bazelrc.encode(errors="surrogateescape"))
    build_all(runner, [bazel, *tools.bazel_startup_options], plan.steps, how)


def _get_sources(machine: Machine, tools: Tools, runner: Runner) -> None:
    known = _KNOWN_COMMITS.get(tools.ref, "") if tools.repository == REPOSITORY else ""
    commit, folder = tools.commit or known, runner.folder
    clone = ["git", "clone", "--depth=1", f"--branch={tools.ref}", "--", tools.repository]
    outside = replace(runner, folder=Path.cwd())
    if not tools.ref or (folder.is_dir() and any(folder.iterdir())):
        machine.check_checkout("TensorFlow")
        if tools.ref and not commit:
            commit = machine.output(["git", "rev-parse", f"{tools.ref}^{{commit}}"]) or tools.ref
        _verify(machine, commit, str(folder))
    elif runner.is_dry_run:
        outside.run([*clone, str(folder)])
    else:
        # Only a whole clone of the right commit gets the folder's name.
        with (
            creating(folder.parent),
            tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch,
        ):
            outside.run([*clone, f"{scratch}/clone"])
            _verify(replace(machine, checkout=Path(scratch, "clone")), commit, tools.ref)
            Path(scratch, "clone").rename(folder)
        machine.check_checkout("TensorFlow")


def _verify(machine: Machine, commit: str, what: str) -> None:
    if commit and not (found := machine.commit()).startswith(commit.lower()):
        machine.problem(f"{what} is at {found or 'no commit'}, and should be at {commit}")
