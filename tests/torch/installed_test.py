"""Computes with the installed wheels, beside one real torch release."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from tpu_sync.frameworks.torch import _tpu_raiden_torch as raiden

RELEASE = os.environ["ML_WHEEL_ABI"]
SERIES, SUFFIX = RELEASE.rpartition(".")[0], RELEASE.replace(".", "_")


def python(code):
    return subprocess.run([sys.executable, "-I", "-c", code], capture_output=True, text=True)


def test_everything_is_for_this_release():
    versions = [torch.__version__, raiden.torch_release, raiden.glue_release]
    assert [version.partition("+")[0] for version in versions] == [RELEASE] * 3


def test_tensors_survive_the_cache():
    cache = raiden.TensorCache(block_bytes=16, blocks=12)
    matrix = torch.arange(6.0).reshape(2, 3)
    tensors = [matrix, matrix.T, torch.tensor([1, -2], dtype=torch.int8), torch.tensor([1j]).conj()]
    tensors += [torch.ones(0, 2), matrix.bfloat16()]
    for key, tensor in enumerate(tensors):
        cache.put(key, tensor)
    for key, tensor in enumerate(tensors):
        torch.testing.assert_close(cache.get(key), tensor, rtol=0, atol=0)
    assert (cache.get(0) @ cache.get(1)).tolist() == [[5, 14], [14, 50]]


def test_the_cache_evicts_and_refuses():
    cache = raiden.TensorCache(block_bytes=8, blocks=2)
    cache.put(1, torch.ones(2))
    cache.put(2, torch.ones(2))
    cache.get(1)
    cache.put(3, torch.ones(1))
    with pytest.raises(KeyError):
        cache.get(2)
    for value in (torch.ones(5), [1]):
        with pytest.raises(ValueError):
            cache.put(4, value)
    assert [key for key in range(5) if key in cache] == [1, 3]


@pytest.mark.parametrize("version", [f"{SERIES}.0+cpu", f"{SERIES}.1", f"{SERIES}.0a0+git1"])
def test_any_build_of_the_series_gets_its_variant(version):
    code = f"import torch; torch.__version__ = {version!r}; import {raiden.__name__} as m"
    assert python(f"{code}; print(m.__file__)").stdout == f"{raiden.__file__}\n"
    assert raiden.__name__ == "tpu_sync.frameworks.torch._tpu_raiden_torch"
    assert raiden.__file__.startswith(sys.prefix)
    assert raiden.__file__.endswith(f"/_tpu_raiden_torch_{SUFFIX}.so")


def test_glue_from_another_package_serves_a_variant():
    minor = int(RELEASE.split(".")[1])
    printed = python("import arranged._core as m; print(m.value(), open('/proc/self/maps').read())")
    assert printed.stdout.startswith(f"{100 * minor + minor} ")
    assert f"/torch_tpu/common/libpywrap_{SUFFIX}_common.so" in printed.stdout

    folder = Path(printed.stdout.partition("/torch_tpu/")[0].rpartition(" ")[2], "torch_tpu")
    (folder / "common").rename(folder / "gone")
    assert "ImportError: torch_tpu._C needs common/" in python("import arranged._core").stderr


def test_a_module_of_the_stable_abi_with_a_bare_entry_point():
    from operators import _C

    assert _C.float32 == 6


def test_importing_a_library_registers_its_operators():
    assert not hasattr(torch.ops.each, "minor")
    from each import _ops

    assert f"2.{torch.ops.each.minor()}" == SERIES
    assert str(Path(_ops.__file__).with_name(f"_ops_{SUFFIX}.so")) in torch.ops.loaded_libraries
