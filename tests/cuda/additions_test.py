"""NCCL, cuDNN, NVSHMEM and CUTLASS, from one matrix for CUDA 12 and 13, beside real packages."""

import pytest
from packaging.requirements import Requirement

from tests.cuda import cuobjdump
from tests.support import runfiles, wheels
from tests.support.process import run

REQUIRED = {
    "cu128": [
        "nvidia-cuda-runtime-cu12>=12.8,<13",
        "nvidia-cudnn-cu12>=9.10.2.21,<10",
        "nvidia-nccl-cu12>=2.27.3,<3",
        "nvidia-nvshmem-cu12>=3.3.20,<4",
    ],
    "cu130": [
        "nvidia-cuda-runtime>=13.0,<14",
        "nvidia-cudnn-cu13>=9.19.0.56,<10",
        "nvidia-nccl-cu13>=2.28.9,<3",
        "nvidia-nvshmem-cu13>=3.4.5,<4",
    ],
}
VALUES = {"cu128": [91002, 32, 22705, 1], "cu130": [92000, 32, 22907, 1]}


@pytest.mark.parametrize("label", REQUIRED)
def test_each_loads_from_its_own_package(label, tmp_path):
    (wheel,) = (path for path in runfiles.files("matrix") if path.stem.endswith(label))
    requirements = wheels.headers(wheel).get_all("Requires-Dist")
    assert list(map(Requirement, requirements)) == list(map(Requirement, REQUIRED[label]))
    assert not [name for name in wheels.names(wheel) if "/lib" in name]

    # pip does not install a wheel variant.
    environment = wheels.Environment(tmp_path)
    environment.install("--no-deps", *requirements, find_links=runfiles.files(label))
    module = wheels.unpack(wheel, environment.site_packages) / "additions/_nvshmem.so"
    values = environment.evaluate(
        "from additions import _cudnn, _cutlass, _nccl, _nvshmem",
        "[module.value() for module in (_cudnn, _cutlass, _nccl, _nvshmem)]",
    )
    assert values == VALUES[label]
    assert "shift" in cuobjdump.kernels(module)
    assert len(run(cuobjdump.PROGRAM, "-all", "--list-elf", module).stdout.splitlines()) == 1
    assert cuobjdump.architectures(module, "-all") == {"sm_90"}
