"""The rules ask nothing of the project's Python, and of no module but the one that uses them."""

import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import bazel, runfiles, wheels
from tests.support.process import run

SETTINGS = "--@rules_ml_wheel//rules/settings"
LOADS = """
load("@rules_ml_wheel//rules:defs.bzl", "ml_extension", "ml_wheel", "ml_wheel_matrix", "ml_wheel_test")
load("@rules_python//python:defs.bzl", "py_runtime", "py_runtime_pair")
"""
DEMO = """
ml_extension(name = "_core", srcs = ["core.cc", "runtime.cc", "runtime.h"])
ml_wheel(name = "wheel", distribution = "demo", version = "1", deps = ["__init__.py", ":_core"])
ml_wheel_test(name = "test", wheels = [":wheel"], imports = ["demo"])
"""
TOOLCHAIN = """
py_runtime(name = "runtime", interpreter_path = "{python}", python_version = "PY3")
py_runtime_pair(name = "pair", py3_runtime = ":runtime")
toolchain(name = "toolchain", toolchain = ":pair", toolchain_type = "@bazel_tools//tools/python:toolchain_type")
"""
HOST_PYTHON = str(Path(sys.executable).resolve())
# Bazel 7's own py_runtime cannot state its version, as that of rules_python 0.33 and later can.
VERSIONED_PAIR = f"""
def _impl(ctx):
    version = struct(major = 3, minor = ctx.attr.minor)
    runtime = struct(files = None, interpreter = None, interpreter_path = "{HOST_PYTHON}", interpreter_version_info = version)
    return [platform_common.ToolchainInfo(py3_runtime = runtime)]
pair = rule(_impl, attrs = {{"minor": attr.int()}})
"""


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, checkout):
    with bazel.workspace(tmp_path_factory.mktemp("theirs") / "project", checkout) as started:
        shutil.copytree(checkout / "examples/demo", started.folder / "demo")
        module = bazel.consumer_module(checkout)
        started.write({"MODULE.bazel": module, "demo/BUILD.bazel": LOADS + DEMO})
        yield started


@pytest.fixture(scope="module")
def pythons(tmp_path_factory):
    found = {}
    for abi in ("cp310", "cp313t"):
        folder = tmp_path_factory.mktemp(abi)
        run(runfiles.prefix(abi) / "bin/python3", "-Bm", "venv", folder, env={})
        found[abi] = folder / "bin/python3"
    return found


def test_loading_runs_no_program_and_fetches_no_framework(workspace):
    listed = workspace.bazel("query", "//demo:all", "--repo_env=ML_WHEEL_PYTHON=/bin/false")
    assert "//demo:wheel\n" in listed.stdout
    ours = {name for name in workspace.fetched() if name.startswith(("ml_wheel", "torch", "jax"))}
    assert ours == {"ml_wheel_dependencies", "ml_wheel_flags", "ml_wheel_resources"}


@pytest.mark.parametrize("abi", ["cp310", "cp313t"])
def test_a_project_s_python_need_not_be_one_that_the_tool_runs_on(workspace, pythons, abi):
    workspace.write({"python/BUILD.bazel": LOADS + TOOLCHAIN.format(python=pythons[abi])})
    flags = [f"--repo_env=ML_WHEEL_PYTHON={pythons[abi]}", "--extra_toolchains=//python:toolchain"]
    assert workspace.build("//demo:wheel", *flags).name.startswith(f"demo-1-{abi[:5]}-{abi}-")
    workspace.bazel("test", "//demo:test", *flags)
    assert not [name for name in workspace.fetched() if name.startswith("torch")]


def test_the_tool_does_not_run_on_a_python_that_only_repeats_the_version_flag(workspace, pythons):
    """Current rules_python gives that version, with no micro number, to a py_runtime that has none."""
    build = """
        load(":pair.bzl", "pair")
        pair(name = "pair", minor = 11)
        config_setting(name = "tool", flag_values = {"@rules_ml_wheel//rules/settings:python": "tools"})
        TYPE = "@bazel_tools//tools/python:toolchain_type"
        toolchain(name = "echo", toolchain = ":pair", toolchain_type = TYPE, target_settings = [":tool"])
    """
    pair = VERSIONED_PAIR.replace(HOST_PYTHON, str(pythons["cp310"]))
    workspace.write({"echo/pair.bzl": pair, "echo/BUILD.bazel": build})
    wheel = workspace.build("//demo:wheel", "--extra_toolchains=//echo")
    assert "demo/__init__.py" in wheels.package_files(wheel)


def test_a_host_with_no_python_for_the_tool_can_name_one(workspace, pythons, tmp_path):
    build = """
        load(":pair.bzl", "pair")
        pair(name = "new", minor = 11)
        pair(name = "old", minor = 10)
        # Our stand-in is too bare for a py_binary, so it is registered only below the tool.
        [config_setting(name = value, flag_values = {"@rules_ml_wheel//rules/settings:python": value}) for value in ("tools", "none")]
        TYPE = "@bazel_tools//tools/python:toolchain_type"
        [toolchain(name = "for_" + value, toolchain = ":new", toolchain_type = TYPE, target_settings = [value]) for value in ("tools", "none")]
    """
    plain = 'ml_wheel(name = "wheel", distribution = "a", version = "1", deps = ["a.py"])'
    workspace.write({"pairs/pair.bzl": VERSIONED_PAIR, "pairs/BUILD.bazel": build})
    workspace.write({"plain/BUILD.bazel": LOADS + plain, "plain/a.py": ""})
    for program in Path("/usr/bin").iterdir():
        if not program.name.startswith("python"):
            (tmp_path / program.name).symlink_to(program)
    flags = [f"--repo_env=ML_WHEEL_PYTHON={pythons['cp310']}", f"--repo_env=PATH={tmp_path}"]
    assert "own actions need one of these Pythons" in workspace.error("//plain:wheel", *flags)
    too_old = workspace.error("//plain:wheel", *flags, f"{SETTINGS}:tools_python=//pairs:old")
    assert "Name a `py_runtime_pair` whose `interpreter_version_info` is for one of" in too_old
    wheel = workspace.build("//plain:wheel", *flags, f"{SETTINGS}:tools_python=//pairs:new")
    assert wheels.package_files(wheel) == ["plain/a.py"]

    registered = workspace.build("//plain:wheel", *flags, "--extra_toolchains=//pairs:all")
    assert wheels.package_files(registered) == ["plain/a.py"]

    workspace.write({"python/BUILD.bazel": LOADS + TOOLCHAIN.format(python=pythons["cp310"])})
    unversioned = workspace.error("//plain:wheel", *flags, f"{SETTINGS}:tools_python=//python:pair")
    assert "Name a `py_runtime_pair` whose `interpreter_version_info` is for one of" in unversioned


def test_a_matrix_compresses_shared_files_once_and_gives_the_same_bytes(workspace):
    build = """
ml_wheel(name = "wheel", distribution = "m", version = "1", platform = "target", deps = ["a.py"])
ml_wheel_matrix(name = "matrix", wheel = ":wheel", pythons = ["3.11", "3.12", "3.13"])
"""
    workspace.write({"matrix/BUILD.bazel": LOADS + build, "matrix/a.py": "shared = 1"})
    workspace.build_quietly("//matrix")
    bases = [run for run in workspace.actions() if run["commandArgs"][0].endswith("/wheelmaker")]
    assert (len(bases), workspace.executed().count("MlWheelAssemble")) == (1, 3)
    (of_matrix,) = workspace.folder.glob("bazel-bin/matrix/matrix/*-cp313-*.whl")
    content = of_matrix.read_bytes()
    assert workspace.build("//matrix:wheel", f"{SETTINGS}:python=3.13").read_bytes() == content


def test_a_matrix_places_a_generated_folder_as_a_single_wheel_does(workspace):
    rule = """
def _impl(ctx):
    folder = ctx.actions.declare_directory(ctx.label.name)
    command = "cd $1 && mkdir -p src/pkg notes && echo > src/pkg/a.py && echo > notes/n.txt"
    ctx.actions.run_shell(outputs = [folder], command = command, arguments = [folder.path])
    return [DefaultInfo(files = depset([folder]))]
folder = rule(_impl)
"""
    build = """
load(":folder.bzl", "folder")
folder(name = "gen")
ml_wheel(name = "wheel", distribution = "t", version = "1", platform = "target", deps = [":gen"], strip_path_prefixes = ["tree/gen/src"])
ml_wheel_matrix(name = "matrix", wheel = ":wheel", pythons = ["3.11", "3.12"])
"""
    workspace.write({"tree/BUILD.bazel": LOADS + build, "tree/folder.bzl": rule})
    workspace.build_quietly("//tree:matrix")
    built = workspace.folder.glob("bazel-bin/tree/matrix/*.whl")
    expected = ["pkg/a.py", "tree/gen/notes/n.txt"]
    assert [wheels.package_files(wheel) for wheel in built] == [expected, expected]


def declare(workspace, name, version, start, use):
    """A module with `@lib` and `@its_version`, whose wheel holds a file of the first."""
    module = f"""{start}
pip = use_extension("@rules_ml_wheel//rules:extensions.bzl", "pip")
pip.package(name = "lib", path = "{workspace.folder}/{name}-site", importable = True)
use_repo(pip, {use("lib")})
version = use_extension("@rules_ml_wheel//rules:extensions.bzl", "version")
version.declare(name = "its_version", pyproject = "//:pyproject.toml")
use_repo(version, {use("its_version")})
"""
    build = f"""{LOADS}
load("@its_version//:version.bzl", "PROJECT_NAME", "PROJECT_VERSION", "VERSION")
genrule(name = "copy", srcs = ["@lib//:files"], outs = ["name.py"], cmd = "cp $< $@")
ml_wheel(name = "wheel", distribution = "{name}", version = VERSION, deps = ["name.py"])
ml_wheel(name = "base", distribution = "{name}", version = PROJECT_VERSION, deps = ["name.py"])
ml_wheel(name = "rc", distribution = "{name}", version = PROJECT_VERSION + "rc1", deps = ["name.py"])
ml_wheel(name = "named", distribution = PROJECT_NAME, version = "7", deps = ["name.py"])
"""
    project = f'[project]\nname = "{name}"\nversion = "{version}"'
    files = {"MODULE.bazel": module, "BUILD.bazel": build, "pyproject.toml": project}
    folder = "" if name == "root" else f"{name}/"
    workspace.write({folder + path: text for path, text in files.items()})
    workspace.write({f"{name}-site/lib/__init__.py": name})


def test_two_modules_may_declare_the_same_names(workspace, checkout):
    def built(target):
        wheel = workspace.build(target)
        with zipfile.ZipFile(wheel) as archive:
            return wheel.name.split("-")[1].partition(".dev")[0], archive.read("name.py").decode()

    dependency = (
        '\nbazel_dep(name = "other")\nlocal_path_override(module_name = "other", path = "other")'
    )
    declare(workspace, "root", "1.0", bazel.consumer_module(checkout) + dependency, repr)
    start = """module(name = "other")
bazel_dep(name = "rules_ml_wheel")
bazel_dep(name = "rules_python", version = "1.7.0")"""
    declare(workspace, "other", "2.0", start, repr)
    assert built("//:wheel") == ("1.0", "root")
    way_out = 'this module must say use_repo(version, its_version = "other.its_version")'
    for target in ("wheel", "base", "rc", "named"):
        assert way_out in workspace.error(f"@other//:{target}")

    declare(workspace, "other", "2.0", start, lambda name: f'{name} = "other.{name}"')
    assert built("@other//:wheel") == ("2.0", "other")
    workspace.bazel("build", "--nobuild", "@other//:base", "@other//:rc", "@other//:named")
    assert built("//:wheel") == ("1.0", "root")
