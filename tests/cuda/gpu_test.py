"""Kernels of an installed wheel, on a Hopper GPU."""

import importlib

import pytest

EXPECTED = {
    "cub": sum(range(32)),
    "cutlass": 1 + 2 * 4,
    "driver": 7,
    "hopper": 900,
    "nvshmem": 11,
    "ptx": 750,
    # An extension, a shared library and a generated folder, which call one device function.
    "rdc": 1333,
}


@pytest.mark.parametrize("name", EXPECTED)
def test_the_kernel_gives_its_value(name):
    assert importlib.import_module(f"launch._{name}").value() == EXPECTED[name]
