"""Choosing, adding and swapping torch releases, with stand-ins on an index on loopback."""

import json
import shutil

import pytest

from tests.e2e.stand_in import BUILD, EXTENSION, SOURCE, TAG, stand_in
from tests.support import bazel, server, wheels

TARGET = "//:wheel"
FLAG = "--@rules_ml_wheel//rules/settings:torch_abis"
# Each release's _GLIBCXX_USE_CXX11_ABI.
RELEASES = {"1.1.0": 0, "1.2.0": 1, "1.3.0": 1}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    root = tmp_path_factory.mktemp("index")
    for release, cxx11_abi in RELEASES.items():
        files = stand_in(tmp_path_factory.mktemp("torch"), release, cxx11_abi)
        wheels.make_wheel(root / "torch", "torch", release, files, tag=TAG)
    with server.serve(root) as running:
        running.url, running.wheels = f"http://{running.address}/", list(root.glob("*/*.whl"))
        yield running


def declare(workspace, index, release):
    with (workspace.folder / "MODULE.bazel").open("a") as module:
        attributes = f'version = "{release}", pins = "//:pins.json", index_url = "{index.url}"'
        module.write(f"torch.release({attributes})\n")


def pin(workspace, index, release):
    tool = ["run", "@rules_ml_wheel//tools:pin", "--"]
    workspace.bazel(*tool, "pins.json", f"torch=={release}", f"--index-url={index.url}")


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, index):
    root = tmp_path_factory.mktemp("releases")
    checkout = bazel.copy_checkout(root / "checkout")
    with bazel.workspace(root / "consumer", checkout) as started:
        module = bazel.consumer_module(checkout) + EXTENSION
        started.write({"MODULE.bazel": module, "BUILD.bazel": BUILD, "ext.cc": SOURCE})
        for release in ("1.1.0", "1.2.0"):
            declare(started, index, release)
            pin(started, index, release)
        yield started


def variants(wheel):
    return [name[4:-3].replace("_", ".") for name in wheels.names(wheel) if name.endswith(".so")]


def facts(environment):
    return environment.evaluate("import ext", "[ext.library, ext.pybind11, ext.cxx11_abi]")


def test_the_flag_wins_over_the_variable_and_fetches_only_its_release(workspace):
    wheel = workspace.build(TARGET, f"{FLAG}=1.2.0", "--repo_env=RAIDEN_TORCH_ABIS=1.1.0")
    assert variants(wheel) == ["1.2.0"]
    assert [name.split("-")[1] for name in workspace.downloaded("torch-*")] == ["1.2.0"]


@pytest.mark.parametrize("release", ["1.1.0", "1.2.0"])
def test_each_variant_takes_its_own_flag_and_headers(workspace, index, tmp_path, release):
    wheel = workspace.build(TARGET)
    environment = wheels.Environment(tmp_path)
    environment.install(wheel, f"torch=={release}", find_links=index.wheels)
    assert facts(environment) == [release, release, RELEASES[release]]


@pytest.mark.parametrize("setting", ["--repo_env=RAIDEN_TORCH_ABIS", FLAG])
@pytest.mark.parametrize("text", ["1.2.0 1.1.0", "1.1.0, 1.2.0,1.1.0"])
def test_a_list_takes_spaces_or_commas(workspace, setting, text):
    assert variants(workspace.build(TARGET, f"{setting}={text}")) == ["1.1.0", "1.2.0"]


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--repo_env=RAIDEN_TORCH_ABIS=", "RAIDEN_TORCH_ABIS is empty. Name at least one"),
        ("--repo_env=RAIDEN_TORCH_ABIS=1.2", 'names torch "1.2", which is not declared'),
        (f"{FLAG}=", "torch_abis is empty. Name at least one torch release of: 1.1.0, 1.2.0"),
        ("--repo_env=TORCH_SOURCE=/absent", "TORCH_SOURCE is /absent, which has no torch/version"),
    ],
)
def test_a_bad_choice_says_the_way_out(workspace, flag, message):
    assert message in workspace.error(TARGET, flag)


def test_swapping_an_installed_torch_at_one_path_builds_anew(workspace, tmp_path):
    environment = wheels.Environment(tmp_path)
    source = f"--repo_env=TORCH_SOURCE={environment.site_packages}"

    def built_against_installed(*flags):
        wheel = workspace.build(TARGET, source, *flags)
        environment.install("--no-deps", "--force-reinstall", wheel)
        return [variants(wheel), *facts(environment)]

    for release, cxx11_abi in [("1.7.0", 1), ("1.8.0", 1), ("1.8.0", 0)]:
        shutil.rmtree(environment.site_packages / "torch", ignore_errors=True)
        stand_in(environment.site_packages, release, cxx11_abi)
        assert built_against_installed() == [[release], release, release, cxx11_abi]

    # The same release with other headers, and a server that did not see the change.
    workspace.bazel("shutdown")
    headers = environment.site_packages / "torch/include/pybind11"
    bazel.write_files(
        headers, {"pybind11.h": '#include "new.h"', "new.h": '#define PYBIND11_OF "x"'}
    )
    assert built_against_installed(f"{FLAG}=1.1.0,1.8.0") == [["1.1.0", "1.8.0"], "1.8.0", "x", 0]
    assert "TORCH_SOURCE holds torch 1.8.0" in workspace.error(TARGET, source, f"{FLAG}=1.1.0")


def test_adding_a_release_is_a_declaration_and_a_pin(workspace, index):
    workspace.build(TARGET)
    declare(workspace, index, "1.3.0")
    advice = "bazel run @rules_ml_wheel//tools:pin -- pins.json torch==1.3.0"
    assert advice in workspace.error(TARGET)

    pin(workspace, index, "1.3.0")
    pins = json.loads((workspace.folder / "pins.json").read_text())["pins"]
    assert list(pins) == ["torch==1.1.0", "torch==1.2.0", "torch==1.3.0"]
    index.requests.clear()
    wheel = workspace.build(TARGET)
    assert variants(wheel) == list(RELEASES)
    assert wheels.headers(wheel)["Requires-Dist"] == "torch<1.4,>=1.1"
    assert [path.split("-")[1] for path in index.requests if path.endswith(".whl")] == ["1.3.0"]
    assert workspace.executed().count("CppCompile") == 1


SHIMMED = """
    load("@rules_cc//cc:defs.bzl", "cc_library")
    load("@rules_ml_wheel//rules:defs.bzl", "ml_abi_independent", "torch_extension")
    cc_library(name = "own", hdrs = glob(["include/**"]), includes = ["include"])
    cc_library(name = "part", hdrs = ["include/c10/release.h"], strip_include_prefix = "include")
    cc_library(name = "shim", deps = [":own"])
    cc_library(name = "hidden", implementation_deps = [":own"])
    ml_abi_independent(name = "once", deps = ["@torch//:headers"])
    torch_extension(name = "ext", srcs = ["ext.cc"], deps = [%r])
"""


@pytest.mark.parametrize(
    ("dep", "variant", "found", "source"),
    [
        (":shim", "1.1.0", "1.2.0", "//shim:shim -> //shim:own"),
        (":hidden", "1.1.0", "1.2.0", "//shim:hidden -> //shim:own"),
        (":part", "1.1.0", "1.2.0", "//shim:part"),
        (":once", "1.2.0", "1.1.0", "//shim:once"),
    ],
)
def test_headers_of_another_release_name_their_dependency(workspace, dep, variant, found, source):
    stand_in(workspace.folder / "copy", "1.2.0", 1)
    headers = workspace.folder / "copy/torch/include"
    shutil.copytree(headers, workspace.folder / "shim/include", dirs_exist_ok=True)
    workspace.write({"shim/BUILD.bazel": SHIMMED % dep, "shim/ext.cc": SOURCE})
    error = workspace.error("//shim:ext", f"{FLAG}=1.1.0,1.2.0")
    assert f"for torch {variant} would be compiled against the headers of torch {found}," in error
    assert f"which come through //shim:ext -> {source}" in error
    workspace.bazel("build", "//shim:ext", f"{FLAG}=1.2.0")


def test_operators_alone_are_pointed_to_torch_library(workspace):
    workspace.write({"ext.cc": "int registers_operators;"})
    error = workspace.error(TARGET, "--keep_going")
    workspace.write({"ext.cc": SOURCE})
    assert "use `torch_library` in place of `torch_extension`" in error
