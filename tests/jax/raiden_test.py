"""The tpu_sync_jax wheel, installed beside the JAX that it was built for."""

import os

import pytest

from tests.support import binaries, runfiles, wheels

WHEEL, RELEASE = runfiles.file("wheel"), os.environ["RELEASE"]
IMPORTS = "import jax, jax.numpy as jnp\nfrom tpu_sync.frameworks import jax as raiden\n"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    environment = wheels.Environment(tmp_path_factory.mktemp("venv"))
    return environment.install(WHEEL, find_links=runfiles.files("jax"))


def test_the_build_tag_and_the_requirements_name_the_release():
    tag = {"0.10.2": "0102", "0.9.2": "092"}[RELEASE]
    name, _, build, python, *_ = WHEEL.name.split("-")
    assert (name, build, python[:3]) == ("tpu_sync_jax", tag, "cp3")
    assert wheels.headers(WHEEL, "WHEEL")["Build"] == tag
    required = wheels.headers(WHEEL).get_all("Requires-Dist")
    assert required == [f"jax=={RELEASE}.*", f"jaxlib=={RELEASE}.*"]
    assert not [name for name in wheels.names(WHEEL) if "torch" in name]
    wheels.validate(WHEEL)


def test_each_extension_exports_only_its_entry_point(environment):
    found = {
        p.stem: binaries.exports(p) for p in environment.site_packages.glob("tpu_sync/**/*.so")
    }
    assert found == {
        name: {f"PyInit_{name}"} for name in ("_replay", "_tpu_raiden_jax", "_transfer")
    }


def test_it_was_compiled_against_that_jaxlib(environment):
    header = (environment.site_packages / "jaxlib/include/xla/ffi/api/c_api.h").read_text()
    major, minor = environment.evaluate(IMPORTS, "raiden._tpu_raiden_jax.ffi_version")
    assert f"XLA_FFI_API_MAJOR {major}\n" in header
    assert f"XLA_FFI_API_MINOR {minor}\n" in header


def test_each_extension_runs_under_jit(environment):
    code = """
array = jnp.arange(6.0).reshape(2, 3)
raiden.configure(block_bytes=16, blocks=3)
evicted = [int(jax.jit(raiden.put)(key, array * key)) for key in (1, 2)]
cached = jax.jit(lambda key: raiden.get(key, jax.ShapeDtypeStruct((2, 3), array.dtype)) + 1)(2)
hits = jax.jit(lambda keys: raiden.replay(keys, blocks=2))(jnp.array([1, 2, 1, 3, 2]))
copy = jax.jit(lambda array: raiden.transfer(array + 1, block_bytes=5))(array)
"""
    results = "[jax.__version__, evicted, cached.tolist(), hits.tolist(), copy.tolist()]"
    assert environment.evaluate(IMPORTS + code, results) == [
        RELEASE,
        [0, 1],
        [[1, 3, 5], [7, 9, 11]],
        [False, False, True, False, False],
        [[1, 2, 3], [4, 5, 6]],
    ]


def test_a_fault_in_the_runtime_becomes_a_python_error(environment):
    call = "raiden.transfer(jnp.ones(2), block_bytes=0).block_until_ready()"
    assert "INVALID_ARGUMENT" in environment.run(IMPORTS + call, check=False).stderr
