"""Another module, with no .bazelrc, that depends on this one."""

import platform
import shutil

import pytest

from tests.support import bazel, binaries, runfiles, wheels

LOADS = """\
load("@rules_cc//cc:defs.bzl", "cc_import", "cc_library")
load("@rules_python//python:defs.bzl", "py_library")
load("@rules_ml_wheel//rules:defs.bzl", "ml_extension", "ml_wheel")
"""
THREE_LINES = """
cc_library(name = "runtime", srcs = ["runtime.cc"], hdrs = ["runtime.h"])
ml_extension(name = "_core", srcs = ["core.cc"], deps = [":runtime"])
py_library(name = "demo", srcs = ["__init__.py"], data = [":_core"])
ml_wheel(name = "wheel", distribution = "demo", version = "1.0", build_tag = "7", deps = [":demo"])
"""


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    root = tmp_path_factory.mktemp("consumer")
    checkout = bazel.copy_checkout(root / "checkout")
    with bazel.workspace(root / "with space", checkout) as started:
        started.write({"MODULE.bazel": bazel.consumer_module(checkout)})
        yield started


def test_three_lines_make_a_wheel(workspace, tmp_path):
    shutil.copytree(runfiles.CHECKOUT / "examples/demo", workspace.folder / "demo")
    workspace.write({"demo/BUILD.bazel": LOADS + THREE_LINES})
    wheel = workspace.build("//demo:wheel")
    assert wheel.name.startswith("demo-1.0-7-cp3")
    assert wheel.name.endswith(f"-linux_{platform.machine()}.whl")
    environment = wheels.Environment(tmp_path).install(wheel)
    assert environment.evaluate("import demo", "demo.gcd(12, 18)") == 6
    extension = environment.site_packages / "demo/_core.so"
    assert binaries.exports(extension) == {"PyInit__core"}
    assert not binaries.build_paths(extension)
    assert not workspace.downloaded("torch*") + workspace.downloaded("pytest*")


def test_actions_also_run_without_a_worker(workspace):
    build = 'ml_wheel(name = "wheel", distribution = "plain", version = "1", deps = ["é.py"])'
    workspace.write({"plain/BUILD.bazel": LOADS + build, "plain/é.py": ""})
    wheel = workspace.build("//plain:wheel", "--spawn_strategy=sandboxed")
    assert wheels.package_files(wheel) == ["plain/é.py"]


def test_a_prebuilt_library_ships_unstripped_under_its_soname(workspace, tmp_path):
    folder = workspace.folder / "prebuilt"
    binaries.library(folder / "libx-3.17.so", soname="libx.so.3")
    (folder / "libx.so").symlink_to("libx-3.17.so")
    build = """
cc_import(name = "x", shared_library = "libx.so")
ml_extension(name = "_x", srcs = ["x.c"], deps = [":x"])
ml_wheel(name = "wheel", distribution = "x", version = "1", deps = [":_x", "libx-3.17.so"])
"""
    source = "int answer(void); int PyInit__x(void) { return answer(); }"
    visible = '__attribute__((visibility("default"))) int PyInit__x(void);'
    workspace.write({"prebuilt/BUILD.bazel": LOADS + build, "prebuilt/x.c": visible + source})
    wheel = workspace.build("//prebuilt:wheel")
    assert wheels.package_files(wheel) == ["prebuilt/_x.so", "prebuilt/libx.so.3"]
    environment = wheels.Environment(tmp_path).install(wheel)
    installed = environment.site_packages / "prebuilt"
    assert ".symtab" in binaries.sections(installed / "libx.so.3")
    call = f"ctypes.CDLL({str(installed / '_x.so')!r}).PyInit__x()"
    assert environment.evaluate("import ctypes", call) == 42


def test_an_extension_without_its_entry_point_does_not_link(workspace):
    build = 'ml_extension(name = "_a", srcs = ["a.c"])'
    workspace.write({"typo/BUILD.bazel": LOADS + build, "typo/a.c": "void PyInit__b(void) {}"})
    assert "PyInit__a" in workspace.error("//typo:_a")


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('deps = ["tool"]', "late/tool is native code, and the wheel is tagged `any`"),
        ('deps = ["cut.so"]', "late/cut.so: truncated"),
        ('requires = ["numpy >"]', "'numpy >' is not a requirement"),
        ('requires = ["https://me:secret@example.com"]', "'https://****@example.com' is not a"),
        ('requires_file = "more.txt"', "late/more.txt: --requirement is not followed"),
        ('only = ["typo"]', "no dynamic native file has a path that matches 'typo'"),
        ('license_expression = "Mine"', "'Mine' is not an SPDX licence expression"),
        ('stamp_files = ["v.py"], stamp_patterns = {"a": "b"}', "no file to stamp has a path"),
    ],
)
def test_a_fault_that_only_an_action_can_see_is_one_line(workspace, attributes, message):
    build = f'ml_wheel(name = "wheel", distribution = "late", version = "1", {attributes})'
    workspace.write({"late/BUILD.bazel": LOADS + build, "late/more.txt": "--requirement a.txt"})
    tool = binaries.compile_c(workspace.folder / "late/tool", "int main() {}")
    (workspace.folder / "late/cut.so").write_bytes(tool.read_bytes()[:3000])
    error = workspace.error("//late:wheel")
    assert message in error
    assert '.py", line' not in error
    assert not list(workspace.folder.glob("bazel-bin/late/wheel/*"))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("name =", "it is not valid TOML"),
        ('readme = "README.md"', "its readme is README.md. Set `description_file`"),
        ('license-files = ["LICENSE"]', "List its licence files in `license_files`"),
        (
            'dynamic = ["dependencies"]',
            "has dependencies, and nothing gives it. Set `requires`",
        ),
        ("dependancies = []", "dependancies"),
        ('scripts.a = "b:c\\n[other]"', "must be one line of text"),
        ('dependencies = ["numpy >"]', "numpy >"),
    ],
)
def test_a_fault_in_pyproject_names_the_file_and_the_way_out(workspace, table, message):
    build = 'ml_wheel(name = "w", distribution = "a", version = "1", pyproject = "pyproject.toml")'
    files = {"BUILD.bazel": LOADS + build, "pyproject.toml": f'[project]\nname = "a"\n{table}'}
    files |= {"README.md": "", "LICENSE": ""}
    workspace.write({f"project/{name}": text for name, text in files.items()})
    (line,) = (x for x in workspace.error("//project:w").splitlines() if x.startswith("error: "))
    assert line.startswith("error: project/pyproject.toml: ")
    assert message in line


def test_any_wheel_has_an_editable_target(workspace):
    build = 'ml_wheel(name = "wheel", distribution = "tree", version = "1+a", deps = ["a.py"])'
    workspace.write({"tree/BUILD.bazel": LOADS + build, "tree/a.py": "text"})
    workspace.bazel("run", "//tree:wheel.editable", "--", "out")
    assert (workspace.folder / "out/tree/a.py").read_text() == "text"
