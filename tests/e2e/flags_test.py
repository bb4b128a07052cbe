"""Another module's flags, for torch variants and for the entries of a matrix."""

import pytest

from tests.support import bazel, wheels

MODULE = """
bazel_dep(name = "vendor")
local_path_override(module_name = "vendor", path = "vendor")

# No index has these releases, and none is pinned.
torch = use_extension("@rules_ml_wheel//rules:extensions.bzl", "torch")
torch.release(version = "1.1.0")
torch.release(version = "1.2.0")

flags = use_extension("@rules_ml_wheel//rules:extensions.bzl", "flags")
flags.set(python = "3.11-abi3", values = {"@vendor//:limited": "true"})
flags.set(cuda_variant = "cpu", values = {"@vendor//:words": "a,b", "@vendor//:number": "-3"})
flags.set(release = "1.1", values = {"@vendor//:text": "//:old.txt"})
flags.set(release = "1.1.0", values = %r)
"""
RIGHT = {"@vendor//:release": "1.1.0"}

VENDOR = """
    load("@bazel_skylib//rules:common_settings.bzl", "bool_flag", "int_flag", "string_flag",
         "string_list_flag")
    load("@rules_cc//cc:defs.bzl", "cc_library")
    load(":forward.bzl", "forward")
    package(default_visibility = ["//visibility:public"])

    bool_flag(name = "limited", build_setting_default = False)
    int_flag(name = "number", build_setting_default = 0)
    label_flag(name = "text", build_setting_default = ":new.txt")
    string_flag(name = "release", build_setting_default = "1.2.0")
    string_list_flag(name = "words", build_setting_default = [])
    config_setting(name = "is_limited", flag_values = {":limited": "true"})
    config_setting(name = "is_for_cpu", flag_values = {":number": "-3", ":words": "b"})

    RELEASES = ["1.1.0", "1.1.1", "1.2.0"]
    [config_setting(name = "is_" + r, flag_values = {":release": r}) for r in RELEASES]
    [cc_library(name = "torch_" + r, hdrs = [r + "/torch/version.h"], includes = [r])
     for r in RELEASES]
    forward(name = "torch", wrapped = select({":is_" + r: ":torch_" + r for r in RELEASES}))
"""

FORWARD = """
    load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
    forward = rule(lambda ctx: [ctx.attr.wrapped[CcInfo]], attrs = {"wrapped": attr.label()})
"""

BUILD = """
    load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
    load("@rules_ml_wheel//rules:defs.bzl", "ml_abi_independent", "ml_wheel", "ml_wheel_matrix",
         "torch_extension")

    exports_files(["old.txt"])
    genrule(name = "text", srcs = ["@vendor//:text"], outs = ["text.h"], cmd = "cp $< $@")
    cc_library(name = "runtime", srcs = ["runtime.cc", "text.h"])
    ml_abi_independent(name = "once", deps = [":runtime"], python_independent = True)
    cc_binary(
        name = "_ops.so",
        srcs = ["ops.cc", "text.h"],
        linkshared = True,
        local_defines = select({"@vendor//:is_for_cpu": ["CPU=1"], "//conditions:default": []}) +
            select({"@vendor//:is_limited": ["Py_LIMITED_API=0x030B0000"],
                    "//conditions:default": []}),
        deps = [":once", "@rules_ml_wheel//rules:python_headers", "@vendor//:torch"],
    )
    torch_extension(name = "variants", binary = ":_ops.so")
    ml_wheel(name = "wheel", distribution = "ops", version = "1", deps = [":variants"])
    ml_wheel_matrix(name = "pythons", wheel = ":wheel", pythons = ["3.11", "3.11-abi3"])
    ml_wheel(name = "for_cpu", distribution = "ops", version = "1", deps = [":variants"],
             variant_properties = ["cpu :: level :: v3"], variant_providers = {"cpu": ["cpus"]})
    ml_wheel_matrix(name = "cpu", wheel = ":for_cpu", cuda_variants = {"cpu": "none"})

    cc_binary(name = "_none.so", srcs = ["runtime.cc", "text.h"], linkshared = True)
    torch_extension(name = "without_torch", binary = ":_none.so")
"""

SOURCE = """
    #include <Python.h>
    #include <torch/version.h>
    #include "text.h"
    #ifndef CPU
    #define CPU 0
    #endif
    const char* runtime();
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_ops"};
    PyMODINIT_FUNC PyInit__ops() {
      PyObject* module = PyModule_Create(&definition);
      PyObject* facts = Py_BuildValue("issi", TORCH_VERSION_MINOR, TEXT, runtime(), CPU);
      PyModule_AddObject(module, "facts", facts);
      return module;
    }
"""


def version_header(release):
    pairs = zip(["MAJOR", "MINOR", "PATCH"], release.split("."), strict=True)
    return "".join(f"#define TORCH_VERSION_{name} {number}\n" for name, number in pairs)


def declare(workspace, values):
    workspace.write({"MODULE.bazel": bazel.consumer_module(workspace.checkout) + MODULE % values})


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flags")
    checkout = bazel.copy_checkout(folder / "checkout")
    with bazel.workspace(folder / "project", checkout) as workspace:
        workspace.checkout = checkout
        releases = ["1.1.0", "1.1.1", "1.2.0"]
        workspace.write({f"vendor/{r}/torch/version.h": version_header(r) for r in releases})
        workspace.write(
            {
                ".bazelignore": "vendor",
                "BUILD.bazel": BUILD,
                "old.txt": '#define TEXT "old"',
                "ops.cc": SOURCE,
                "runtime.cc": '#include "text.h"\nconst char* runtime() { return TEXT; }',
                "vendor/BUILD.bazel": VENDOR,
                "vendor/MODULE.bazel": """
                    module(name = "vendor")
                    bazel_dep(name = "bazel_skylib", version = "1.8.2")
                    bazel_dep(name = "rules_cc", version = "0.2.14")
                """,
                "vendor/forward.bzl": FORWARD,
                "vendor/new.txt": '#define TEXT "new"',
            }
        )
        yield workspace


@pytest.fixture
def workspace(started):
    declare(started, RIGHT)
    return started


def facts(wheel, folder, release):
    environment = wheels.Environment(folder / release).install("--no-deps", wheel)
    (environment.site_packages / "torch.py").write_text(f"__version__ = {release!r}")
    return environment.evaluate("import _ops", "_ops.facts")


def test_a_matrix_entry_sets_its_flags_and_the_rest_compiles_once(workspace):
    workspace.build_quietly("//:pythons")
    built = workspace.folder.glob("bazel-bin/pythons/*.whl")
    assert sorted(wheel.name.split("-")[3] for wheel in built) == ["abi3", "cp311"]
    compiled = [a["commandArgs"] for a in workspace.actions() if a["mnemonic"] == "CppCompile"]
    assert sum("runtime.cc" in command for command in compiled) == 1


def test_our_python_flag_sets_them_too(workspace):
    wheel = workspace.build("//:wheel", "--@rules_ml_wheel//rules/settings:python=3.11-abi3")
    assert "-cp311-abi3-" in wheel.name


def test_each_variant_gets_its_torch_from_the_vendor(workspace, tmp_path):
    wheel = workspace.build("//:wheel")
    assert facts(wheel, tmp_path, "1.1.0") == [1, "old", "new", 0]
    assert facts(wheel, tmp_path, "1.2.0") == [2, "new", "new", 0]
    assert not workspace.downloaded("torch*")


def test_a_cuda_variant_sets_its_flags(workspace, tmp_path):
    plain = tmp_path / workspace.build("//:wheel").name
    plain.write_bytes(workspace.build("//:cpu").read_bytes())
    assert facts(plain, tmp_path, "1.2.0")[-1] == 1


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "for torch 1.1.0 would be compiled against the headers of torch 1.2.0, which"),
        ({"@vendor//:release": "1.1.1"}, "against the headers of torch 1.1.1, which"),
        (RIGHT | {"@vendor//:limited": "maybe"}, '"maybe", and that flag takes true or false'),
        (RIGHT | {"//command_line_option:copt": "-O1"}, "which is Bazel's own"),
    ],
)
def test_a_wrong_flag_is_named(workspace, values, message):
    declare(workspace, values)
    assert message in workspace.error("//:wheel")


def test_a_binary_without_torch_proves_nothing(workspace):
    assert "no header that states its torch's release" in workspace.error("//:without_torch")
