"""Installs the wheels with pip beside one real torch release, and computes with them."""

import os
import shutil

import pytest

from tests.support import runfiles, wheels

RELEASE = os.environ["RELEASE"]
SERIES = RELEASE.rpartition(".")[0]
IMPORT = "from tpu_sync.frameworks.torch import _tpu_raiden_torch as raiden"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    # pip itself chooses torch, from the wheel's Requires-Dist.
    built = [runfiles.file(name) for name in ("wheel", "arranged", "torch_tpu")]
    environment = wheels.Environment(tmp_path_factory.mktemp("venv"))
    return environment.install(*built, find_links=runfiles.files("torch"))


def test_tensors_survive_the_cache(environment):
    code = f"""
        {IMPORT}
        import torch
        cache = raiden.TensorCache(block_bytes=16, blocks=12)
        matrix = torch.arange(6.0).reshape(2, 3)
        others = [matrix.T, torch.tensor([1, -2], dtype=torch.int8), torch.tensor([1j]).conj()]
        others += [torch.ones(0, 2), matrix.bfloat16()]
        for key, tensor in enumerate([matrix, *others]):
            cache.put(key, tensor)
        for key, tensor in enumerate(others, start=1):
            torch.testing.assert_close(cache.get(key), tensor, rtol=0, atol=0)
    """
    facts = "[torch.__version__, raiden.torch_release, raiden.glue_release]"
    versions, product = environment.evaluate(
        code, f"[{facts}, (cache.get(0) @ cache.get(1)).tolist()]"
    )
    assert [version.partition("+")[0] for version in versions] == [RELEASE] * 3
    assert product == [[5, 14], [14, 50]]


def test_the_cache_evicts_and_refuses(environment):
    code = f"""
        {IMPORT}
        import torch
        cache = raiden.TensorCache(block_bytes=8, blocks=2)
        cache.put(1, torch.ones(2)); cache.put(2, torch.ones(2)); cache.get(1)
        cache.put(3, torch.ones(1))
        errors = []
        for action in (
            lambda: cache.get(2), lambda: cache.put(4, torch.ones(5)), lambda: cache.put(4, [1])
        ):
            try:
                action()
            except Exception as error:
                errors.append(type(error).__name__)
    """
    kept, errors = environment.evaluate(code, "[[k for k in range(5) if k in cache], errors]")
    assert kept == [1, 3]
    assert errors == ["KeyError", "ValueError", "ValueError"]


@pytest.mark.parametrize("version", [f"{SERIES}.0+cpu", f"{SERIES}.1", f"{SERIES}.0a0+git1"])
def test_any_build_of_the_series_gets_its_variant(environment, version):
    code = f"import torch; torch.__version__ = {version!r}\n{IMPORT}"
    variant = f"_tpu_raiden_torch_{RELEASE.replace('.', '_')}.so"
    assert environment.evaluate(code, "[raiden.__file__, raiden.__name__]") == [
        str(environment.site_packages / "tpu_sync/frameworks/torch" / variant),
        "tpu_sync.frameworks.torch._tpu_raiden_torch",
    ]


def test_glue_from_another_package_serves_a_variant(environment):
    minor = int(RELEASE.split(".")[1])
    code = "import arranged._core as core"
    value, maps = environment.evaluate(code, "[core.value(), open('/proc/self/maps').read()]")
    assert value == 100 * minor + minor
    assert f"/torch_tpu/common/libpywrap_{RELEASE.replace('.', '_')}_common.so" in maps

    shutil.rmtree(environment.site_packages / "torch_tpu/common")
    assert "ImportError: torch_tpu._C needs common/" in environment.run(code, check=False).stderr
