"""A torch release that names its build, with stand-ins on an index that has several."""

import json

import pytest

from tests.e2e.stand_in import BUILD, EXTENSION, SOURCE, TAG, stand_in
from tests.support import bazel, server, wheels

# By the version in its file name. As on PyPI, one has no label.
BUILDS = {"1.1.0+cpu": None, "1.1.0+cu126": "12.6", "1.1.0": "13.0"}
CUDA = """
cuda = use_extension("@rules_ml_wheel//rules:extensions.bzl", "cuda")
cuda.release(version = "13.2")
"""
CUDA_USER = """
    load("@rules_cc//cc:defs.bzl", "cc_library")
    cc_library(name = "user", deps = ["@torch//:cuda"])
"""
CUDA_VERSION = "--@rules_ml_wheel//rules/settings:cuda_version"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    root = tmp_path_factory.mktemp("index")
    for version, cuda in BUILDS.items():
        files = stand_in(tmp_path_factory.mktemp("torch"), "1.1.0", 1, cuda)
        wheels.make_wheel(root / "torch", "torch", version, files, tag=TAG)
    with server.serve(root) as running:
        yield f"http://{running.address}/"


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, index):
    root = tmp_path_factory.mktemp("builds")
    checkout = bazel.copy_checkout(root / "checkout")
    with bazel.workspace(root / "consumer", checkout) as started:

        def declare(*builds):
            rest = f'pins = "//:pins.json", index_url = "{index}"'
            lines = [f'torch.release(version = "1.1.0", build = "{b}", {rest})\n' for b in builds]
            module = bazel.consumer_module(checkout) + EXTENSION + CUDA + "".join(lines)
            started.write({"MODULE.bazel": module})

        def pin(file, build, **options):
            arguments = [file, "torch==1.1.0", f"--build={build}", f"--index-url={index}"]
            return started.bazel("run", "@rules_ml_wheel//tools:pin", "--", *arguments, **options)

        started.declare, started.pin = declare, pin
        started.write({"BUILD.bazel": BUILD, "ext.cc": SOURCE, "cuda/BUILD.bazel": CUDA_USER})
        declare()
        for build in ("cpu", "cu126", "cu130"):
            assert f", the {build} build" in pin("pins.json", build).stdout
        yield started


def used(workspace, *flags):
    """The version of the wheel whose headers a build reads."""
    query = ["cquery", "@torch//:wheels", "--output=files", *flags]
    return workspace.bazel(*query).stdout.rpartition("/")[2].split("-")[1]


def test_the_pin_command_takes_the_build_that_it_is_asked_for(workspace):
    pins = json.loads((workspace.folder / "pins.json").read_text())["pins"]["torch==1.1.0"]
    assert {name.split("-")[1] for name in pins} == BUILDS.keys()
    error = workspace.pin("other.json", "cu128", check=False).stderr
    assert f"no cu128 build: torch-1.1.0-{TAG}.whl is the cu130 build. Pass --index-url" in error
    assert not (workspace.folder / "other.json").exists()


@pytest.mark.parametrize(
    ("build", "version"), [("cpu", "1.1.0+cpu"), ("cu126", "1.1.0+cu126"), ("cu130", "1.1.0")]
)
def test_only_the_named_build_is_taken(workspace, build, version):
    workspace.declare(build)
    assert used(workspace) == version


def test_a_condition_on_the_release_holds_for_any_build(workspace):
    workspace.declare("cu126")
    workspace.write(
        {"when/BUILD.bazel": 'filegroup(name = "a", srcs = select({"@torch//:is_1.1.0": []}))'}
    )
    workspace.bazel("build", "//when:a")


def test_a_build_that_is_not_pinned_is_refused(workspace):
    workspace.declare("cu128")
    error = workspace.error("//:wheel")
    assert 'is the cu130 build, and its torch.release says `build = "cu128"`' in error
    assert "torch==1.1.0 --build cu128 --index-url" in error


@pytest.mark.parametrize(("cuda", "version"), [("13.2", "1.1.0"), ("none", "1.1.0+cpu")])
def test_the_cuda_release_chooses_among_builds(workspace, cuda, version):
    workspace.declare("cu126", "cpu", "cu130")
    assert used(workspace, f"{CUDA_VERSION}={cuda}") == version
    workspace.build("//:wheel", f"{CUDA_VERSION}={cuda}")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        ("cu126", "torch 1.1.0+cu126 is built for CUDA 12, and this build uses CUDA 13.2"),
        ("cpu", 'and 1.1.0 is the cpu build. Declare it with build = "cu132"'),
        ("CUDA", '`build` is "CUDA". Use what follows the +'),
    ],
)
def test_cuda_code_on_the_wrong_build_fails_in_analysis(workspace, build, message):
    workspace.declare(build)
    assert message in workspace.error("//cuda:user", "--nobuild")


def test_an_installed_torch_tells_its_build(workspace, tmp_path):
    workspace.declare("cu130")
    stand_in(tmp_path, "1.1.0", 1, "12.8")
    error = workspace.error("//cuda:user", f"--repo_env=TORCH_SOURCE={tmp_path}")
    assert "torch 1.1.0+cu128 is built for CUDA 12" in error
