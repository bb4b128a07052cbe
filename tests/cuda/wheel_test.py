"""Wheels with CUDA code and no torch. What they compute here needs no GPU."""

import email
import json
import sys

import pytest

from tests.cuda import cuobjdump
from tests.support import binaries, runfiles, wheels
from tests.support.command import mlwheel
from tests.support.process import run


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return wheels.unpack(runfiles.file("wheel"), tmp_path_factory.mktemp("w")) / "plain/_gpu.so"


def test_it_has_the_code_that_the_flag_and_the_attribute_ask_for(module):
    assert cuobjdump.architectures(module) == {"sm_80", "sm_90", "sm_90a", "compute_90"}
    assert "scale_kernel" in cuobjdump.kernels(module)
    assert "generated_kernel" in cuobjdump.kernels(module)


def test_size_has_a_part_for_each_of_those(module):
    (result,) = json.loads(mlwheel("size", "--json", runfiles.file("wheel")).stdout)
    parts = {name for name in result["parts"] if name.startswith(("sm_", "compute_"))}
    assert parts == cuobjdump.architectures(module)


def test_host_code_is_hidden(module):
    assert binaries.exports(module) == {"PyInit__gpu"}


def test_the_search_path_has_just_what_is_linked(module):
    assert "libcudart.so.13" in binaries.dynamic(module).needed
    assert binaries.dynamic(module).runpath == ["$ORIGIN/../nvidia/cu13/lib"]


@pytest.mark.parametrize(
    ("name", "requirements"),
    [
        ("wheel", ["nvidia-cuda-runtime>=13.0,<14"]),
        ("bundled", ["nvidia-cuda-runtime>=13.0,<14"]),
        ("random", ["nvidia-curand>=10.4,<11"]),
        ("toolkit", ["cuda-toolkit[cudart]==13.0.*"]),
        ("provided", None),
        ("unlinked", ["nvidia-curand>=10.4,<11"]),
    ],
)
def test_requirements_follow_from_what_is_linked(name, requirements):
    wheel = runfiles.file(name)
    assert wheels.headers(wheel).get_all("Requires-Dist") == requirements
    assert not [member for member in wheels.names(wheel) if "libcu" in member]


def test_beside_torch_the_floor_is_what_the_symbols_need(tmp_path):
    (old,) = (path for path in runfiles.files("cuda") if "cuda_runtime-13.0" in path.name)
    wheels.unpack(old, tmp_path)
    found = {}
    for wheel in runfiles.files("with_13_2"):
        name = wheel.name.partition("-")[0]
        module = wheels.unpack(wheel, tmp_path) / f"tests/cuda/plain/_{name}.so"
        loads = not run(
            sys.executable, "-c", f"import _{name}", cwd=module.parent, env={}, check=False
        ).returncode
        found[name] = loads, wheels.headers(wheel).get_all("Requires-Dist")[1:]
    assert found == {
        "either": (True, ["nvidia-cuda-runtime>=13,<14"]),
        "recent": (False, ["nvidia-cuda-runtime>=13.2.51,<14"]),
    }


def test_metadata_without_compiling_has_them_too():
    early = (runfiles.file("dist_info") / "METADATA").read_text()
    assert "Requires-Dist: nvidia-cuda-runtime" in early
    assert (
        email.message_from_string(early).items() == wheels.headers(runfiles.file("wheel")).items()
    )


def test_pip_brings_the_libraries_and_the_loader_takes_those(tmp_path):
    environment = wheels.Environment(tmp_path)
    environment.install(*map(runfiles.file, ["wheel", "random"]), find_links=runfiles.files("cuda"))
    values, maps = environment.evaluate(
        "from plain import _gpu, _random",
        "[[_gpu.value(), _random.value()], open('/proc/self/maps').read()]",
    )
    assert values == [13000 + 9, 10400]
    loaded = {line.split()[-1] for line in maps.splitlines() if "/libcu" in line}
    folder = environment.site_packages / "nvidia/cu13/lib"
    assert loaded == {f"{folder}/libcudart.so.13", f"{folder}/libcurand.so.10"}
