"""Builds JAX in the current folder."""

import ast
import logging
import os
import platform
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mlwheel.base.errors import describe
from mlwheel.base.files import replacing
from mlwheel.frontends.source_builds import jax_plan
from mlwheel.frontends.source_builds.finish import Finishing, build_all
from mlwheel.frontends.source_builds.jax_plan import Build, Common, Facts
from mlwheel.frontends.source_builds.machine import Machine
from mlwheel.frontends.source_builds.plan import Compiler
from mlwheel.frontends.source_builds.runner import Runner
from mlwheel.wheel.syntax import parsed

_BAZELRC = ".jax_configure.bazelrc"
# JAX's .bazelrc does not import it, and its script leaves it to the caller.
_ROCM_BAZELRC = "build/rocm/rocm.bazelrc"
_UV_SCRIPT = "build/update_requirements_uv.py"
_HERMETIC_HOSTS = ("aarch64", "x86_64")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tools:
    """The flags that name programs, as the user gave them."""

    bazel_path: str
    bazel_startup_options: Sequence[str]
    use_clang: bool = True
    clang_path: str = ""
    gcc_path: str = ""


def requirements_update(options: Common, tools: Tools, runner: Runner, *, nightly: bool) -> None:
    step = jax_plan.requirements_update(options, nightly=nightly)
    machine = Machine(runner.folder, runner.is_dry_run)
    machine.check_checkout("JAX")
    if (runner.folder / _UV_SCRIPT).exists():
        command = [sys.executable, _UV_SCRIPT]
        if nightly:
            command.append("--nightly")
        if runner.is_dry_run:
            command.append("--dry-run")
        runner.run(command)
    else:
        runner.run(step.command([machine.bazel(tools.bazel_path)[0], *tools.bazel_startup_options]))


def build(
    options: Build, tools: Tools, runner: Runner, how: Finishing, *, configure_only: bool
) -> None:
    has_rocm_bazelrc = "rocm" in options.wheels and (runner.folder / _ROCM_BAZELRC).is_file()
    bazelrcs = (_ROCM_BAZELRC,) if has_rocm_bazelrc else ()
    machine = Machine(runner.folder, runner.is_dry_run, bazelrcs)
    is_current = "cuda12" in machine.configs() or _has_cuda_targets(machine)
    wheels = jax_plan.chosen_wheels(options, is_current=is_current)
    machine.check_checkout("JAX")
    plan = jax_plan.build(options, _facts(machine, tools, is_current=is_current))
    bazel = [machine.bazel(tools.bazel_path)[0], *tools.bazel_startup_options]
    if has_rocm_bazelrc and not any(option.endswith(_ROCM_BAZELRC) for option in bazel):
        bazel.insert(1, f"--bazelrc={_ROCM_BAZELRC}")
    machine.check_configs(plan)
    machine.check_folder(options.local_xla_path, "--local_xla_path")
    machine.check_folder(options.rocm_path if "rocm" in options.wheels else "", "--rocm_path")
    if not configure_only:
        machine.check_output(how.folder)
    if options.editable and _would_replace_sources(how.folder, wheels, runner.folder):
        machine.problem("an editable tree would replace the sources. Choose another --output_path")
    if options.editable and options.use_new_wheel_build_rule and not is_current:
        _log.warning("in this JAX, --editable has no effect under --use_new_wheel_build_rule")

    # Also in a dry run, as JAX's script does: the commands that it prints rely on the file.
    try:
        with replacing(runner.folder / _BAZELRC) as file:
            file.write(plan.bazelrc.encode(errors="surrogateescape"))
        _log.info("wrote %s", _BAZELRC)
    except OSError as error:
        machine.problem(describe(error))
    build_all(runner, bazel, () if configure_only else plan.steps, how)


def _would_replace_sources(output: Path, wheels: Sequence[str], checkout: Path) -> bool:
    """Each tree goes into a folder named after its wheel, which JAX's own program first deletes."""
    sources = checkout.resolve()
    trees = (os.path.realpath(output / wheel) for wheel in wheels)
    return os.path.realpath(output) == str(sources) or any(map(sources.is_relative_to, trees))


def _facts(machine: Machine, tools: Tools, *, is_current: bool) -> Facts:
    has_own_clang = is_current and jax_plan.has_own_clang(machine.configs())
    if has_own_clang and (tools.gcc_path or not tools.use_clang):
        _log.warning(
            "this JAX builds only with clang, so --use_clang and --gcc_path have no effect"
        )
    compiler = None
    if not (has_own_clang or tools.use_clang):
        compiler = machine.compiler(tools.gcc_path, "--gcc_path", "gcc")
    elif not has_own_clang or tools.clang_path or platform.machine() not in _HERMETIC_HOSTS:
        compiler = machine.compiler(tools.clang_path, "--clang_path", "clang")
    return Facts(
        is_current=is_current,
        host_cpu=platform.machine(),
        compiler=compiler,
        clangxx=_clangxx(machine, compiler) if compiler and has_own_clang else "",
        commit=machine.commit(),
        configs=machine.configs(),
        has_module=bool(machine.text("MODULE.bazel")),
    )


def _clangxx(machine: Machine, clang: Compiler) -> str:
    path = Path(clang.path)
    own = path.name if "clang++" in path.name else path.name.replace("clang", "clang++")
    candidates = [str(path.with_name(name)) for name in (own, "clang++")]
    if not any(map(shutil.which, candidates)):
        machine.problem(f"there is no clang++ beside {path}. Install it")
    return next(filter(shutil.which, candidates), candidates[0])


def _has_cuda_targets(machine: Machine) -> bool:
    """Whether build.py's table has targets such as //jaxlib/tools:jax_cuda{major}_pjrt_wheel."""
    tree = parsed(machine.text("build/build.py"))
    tables = (node for node in (ast.walk(tree) if tree else ()) if isinstance(node, ast.Dict))
    values = (getattr(value, "value", "") for table in tables for value in table.values)
    return any(":jax_cuda{" in str(value) for value in values)
