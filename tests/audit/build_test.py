"""The validation action and `ml_wheel_test`, in real builds of another module."""

import json

import pytest

from tests.support import bazel, binaries, wheels

LOADS = """\
load("@rules_ml_wheel//rules:defs.bzl", "ml_extension", "ml_wheel", "ml_wheel_dist")
load("@rules_ml_wheel//rules:defs.bzl", "ml_wheel_repair", "ml_wheel_test")
"""
MODULE = """
#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_m"};
PyMODINIT_FUNC PyInit__m(void) { return PyModule_Create(&definition); }
"""


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    root = tmp_path_factory.mktemp("consumer")
    checkout = bazel.copy_checkout(root / "checkout")
    with bazel.workspace(root / "module", checkout) as started:
        started.write({"MODULE.bazel": bazel.consumer_module(checkout), "p/m.c": MODULE})
        yield started


def declare(workspace, extension="", wheel="", more=""):
    build = f"""
ml_extension(name = "_m", srcs = ["m.c"], {extension})
ml_wheel(name = "wheel", distribution = "p", version = "1", deps = [":_m"], {wheel})
"""
    workspace.write({"p/BUILD.bazel": LOADS + build + more})


def test_the_build_fails_until_the_wheel_is_fixed(workspace):
    declare(workspace, 'linkopts = ["-Wl,-z,execstack"]')
    error = workspace.error("//p:wheel")
    assert "error [executable-stack] p/_m.so: it asks for an executable stack" in error
    assert '.py", line' not in error

    workspace.bazel("build", "//p:wheel", "--output_groups=audit", "--norun_validations")
    report = workspace.folder / "bazel-bin/p/wheel.audit.json"
    assert [f["check"] for f in json.loads(report.read_text())["findings"]] == ["executable-stack"]
    assert "1 error, 0 warnings" in report.with_suffix(".txt").read_text()

    declare(
        workspace,
        'linkopts = ["-Wl,-z,execstack"]',
        "audit = False",
        'ml_wheel_dist(name = "dist", wheels = [":wheel"])',
    )
    workspace.build("//p:wheel")
    refused = workspace.bazel("run", "//p:dist", "--norun_validations", check=False)
    assert "error [executable-stack]" in refused.stderr
    assert not (workspace.folder / "dist").exists()
    declare(workspace)
    assert "warning" not in workspace.bazel("build", "//p:wheel").stderr


def test_headers_of_another_python_fail_the_build(workspace):
    declare(workspace)
    error = workspace.error("//p:wheel", "--@rules_ml_wheel//rules/settings:python=3.99")
    assert "the build is for cp399, and the Python headers are those of cp3" in error


def test_an_absolute_entry_needs_a_waiver_and_an_unused_one_is_shown(workspace):
    link = 'linkopts = ["-Wl,-rpath,/opt/rocm/lib"]'
    declare(workspace, link)
    assert "error [search-path] p/_m.so: its search path has /opt/" in workspace.error("//p:wheel")
    declare(workspace, link, 'waivers = {"search-path:p/_m.so": "ROCm", "libpython": "old"}')
    printed = workspace.bazel("build", "//p:wheel").stderr
    assert "warning [unused-waiver] the waiver 'libpython' matches no finding" in printed


def test_metadata_that_pypi_refuses_fails_only_a_wheel_for_pypi(workspace):
    build = LOADS + 'ml_wheel(name = "m", distribution = "m", version = "1", %s)'
    typo = 'classifiers = ["Topic :: Utility"]'
    workspace.write({"m/BUILD.bazel": build % typo})
    printed = workspace.bazel("build", "//m").stderr
    assert "warning [pypi] PyPI refuses the unknown Classifier 'Topic :: Utility'" in printed
    workspace.write({"m/BUILD.bazel": build % f"{typo}, pypi = True"})
    assert "error [pypi] PyPI refuses the unknown Classifier" in workspace.error("//m")
    workspace.write({"m/BUILD.bazel": build % 'console_scripts = {"m": "m:main()"}'})
    assert "the script m is 'm:main()', which installers refuse" in workspace.error("//m")


def test_an_export_that_was_not_listed(workspace):
    rule = """
load("@rules_ml_wheel//rules:providers.bzl", "MlNativeInfo", "native_file")

def _impl(ctx):
    native = native_file(ctx.file.src, kind = "extension", exports = ctx.attr.exports)
    return [DefaultInfo(files = depset([ctx.file.src])), MlNativeInfo(files = depset([native]))]

_ATTRS = {"src": attr.label(allow_single_file = True), "exports": attr.string_list()}
own = rule(_impl, attrs = _ATTRS)
"""
    build = """
load(":own.bzl", "own")
own(name = "m", src = "m.so", exports = %r)
ml_wheel(name = "e", distribution = "e", version = "1", deps = [":m"])
"""
    binaries.library(workspace.folder / "e/m.so", "void PyInit_m() {} void _ZN2ns5StrayEv() {}")
    workspace.write({"e/own.bzl": rule, "e/BUILD.bazel": LOADS + build % ["PyInit_m"]})
    assert "error [exports] e/m.so: it exports ns::Stray(), which" in workspace.error("//e")
    workspace.write({"e/BUILD.bazel": LOADS + build % ["PyInit_m", "ns::*"]})
    workspace.build("//e")


def test_a_repaired_wheel_is_audited_too(workspace, tmp_path):
    files = {
        "liba.so": binaries.library(
            tmp_path / "liba.so", "", binaries.library(tmp_path / "libx.so")
        )
    }
    wheel = wheels.make_wheel(workspace.folder / "r", "r", "1", files, tag="py3-none-linux_x86_64")
    build = LOADS + f'ml_wheel_repair(name = "r", wheel = "{wheel.name}", %s)'
    workspace.write({"r/BUILD.bazel": build % 'pypi = True, gpu_architectures = ["sm_90"]'})
    error = workspace.error("//r")
    assert all(f"error [{check}]" in error for check in ("needed", "pypi", "gpu-architectures"))
    workspace.write({"r/BUILD.bazel": build % 'provided = ["libx.so"]'})
    workspace.build("//r")


@pytest.mark.parametrize(
    ("kept", "cause"), [(None, "there is nothing to repair"), (-30, "or a truncated one")]
)
def test_a_repair_that_cannot_be_made_is_one_line(workspace, kept, cause):
    wheel = wheels.make_wheel(workspace.folder / "bad", "bad", "1", {"a.py": ""})
    wheel.write_bytes(wheel.read_bytes()[:kept])
    build = f'ml_wheel_repair(name = "bad", wheel = "{wheel.name}", layouts = ["torch"])'
    workspace.write({"bad/BUILD.bazel": LOADS + build})
    (line,) = (text for text in workspace.error("//bad").splitlines() if text.startswith("error: "))
    assert line.startswith(f"error: bad/{wheel.name}: ")
    assert cause in line
    assert not list(workspace.folder.glob("bazel-bin/bad/bad/*"))


INSIDE = """
import os, sys
import p._m

def test_the_environment_is_clean():
    assert p._m.__file__.startswith(sys.prefix)
    assert not [entry for entry in sys.path if ".runfiles" in entry]
    assert not {"LD_LIBRARY_PATH", "PYTHONPATH"} & os.environ.keys()
    assert os.environ["ML_WHEEL_ABI"] == __import__("framework").VERSION
    assert open("p/m.c").read()
"""


def test_a_wheel_test_runs_once_for_each_abi_in_a_clean_environment(workspace):
    abis = {}
    for version in ("1.0", "2.0"):
        files = {"framework.py": f"VERSION = {version!r}"}
        abis[version] = [
            wheels.make_wheel(workspace.folder / "p", "framework", version, files).name
        ]
    attributes = f'srcs = ["in_test.py"], data = ["m.c"], abis = {abis}'
    test = f'ml_wheel_test(name = "t", wheels = [":wheel"], {attributes})'
    workspace.write({"p/in_test.py": INSIDE})
    declare(workspace, wheel='requires = ["framework"]', more=test)
    printed = workspace.bazel(
        "test", "//p:t", "--test_env=LD_LIBRARY_PATH=/x", "--test_output=all"
    ).stdout
    assert "//p:t_1_0 " in printed
    assert "//p:t_2_0 " in printed
    assert printed.count("1 passed") == 2


@pytest.mark.parametrize(
    ("wheel", "test", "message"),
    [
        ('requires = ["six"]', 'imports = ["p._m"]', "No matching distribution found for six"),
        ("", 'imports = ["p._m", "packaging"]', "ml_wheel_test failed: import packaging"),
        ("", 'srcs = ["in_test.py"]', "ml_wheel_test failed: pytest"),
    ],
)
def test_a_wheel_test_fails_where_a_user_would(workspace, wheel, test, message):
    workspace.write({"p/in_test.py": INSIDE})
    declare(workspace, wheel=wheel, more=f'ml_wheel_test(name = "t", wheels = [":wheel"], {test})')
    result = workspace.bazel("test", "//p:t", "--test_output=errors", check=False)
    assert result.returncode == 3
    assert message in result.stdout
