"""examples/fused, as its README says to use it."""

import json

import pytest

from tests.cuda import cuobjdump
from tests.support import bazel, binaries, runfiles, wheels

STEM = "fused-1.0-py3-none-manylinux_2_28_x86_64"


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    checkout = bazel.copy_checkout(tmp_path_factory.mktemp("fused") / "checkout")
    downloads = runfiles.files("cuda") + runfiles.files("torch")
    with bazel.workspace(checkout / "examples/fused", checkout, wheels=downloads) as started:
        yield started


def test_the_operator_is_right_on_the_cpu(workspace):
    result = workspace.bazel("test", "//...", "--test_output=all", "--build_tests_only")
    assert " 20 passed" in result.stdout
    assert "Executed 1 out of 1 test: 1 test passes." in result.stdout


def test_the_gpu_test_builds(workspace):
    workspace.bazel("build", "//:gpu_test")


def test_it_gives_a_cpu_wheel_and_a_variant_with_both_kernels(workspace, tmp_path):
    workspace.bazel("run", "//:dist", "--", tmp_path)
    cpu, gpu = (
        wheels.unpack(tmp_path / f"{STEM}{label}.whl", tmp_path / f"x{label}")
        / "fused/_ops_stable.so"
        for label in ("", "-cu130")
    )
    assert not cuobjdump.architectures(cpu)
    assert [name for name in binaries.dynamic(cpu).needed if "cuda" in name] == []
    machines = {f"sm_{number}" for number in (75, 80, 90, 100, 120)}
    assert cuobjdump.architectures(gpu) == machines | {"compute_120"}
    for step in ("ForwardIf", "ForwardId", "BackwardIf", "BackwardId"):
        assert step in cuobjdump.kernels(gpu)
    assert binaries.exports(gpu) == set()
    listing = json.loads((tmp_path / "fused-1.0-variants.json").read_text())
    assert listing["variants"]["cu130"]["nvidia"]["cuda_version_lower_bound"] == ["13.0"]
