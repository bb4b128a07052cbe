"""The tpu_sync_jax wheel, installed beside the JAX that it was built for."""

import email
import os
from importlib import metadata
from pathlib import Path

import jax
import jax.numpy as jnp
import jaxlib
import pytest
from tpu_sync.frameworks import jax as raiden

from tests.support import binaries

RELEASE = os.environ["RELEASE"]


def test_the_build_tag_and_the_requirements_name_the_release():
    tag = {"0.10.2": "0102", "0.9.2": "092"}[RELEASE]
    installed = metadata.distribution("tpu_sync_jax")
    assert f"-{tag}-cp3" in installed.read_text("direct_url.json").rpartition("tpu_sync_jax")[2]
    assert email.message_from_string(installed.read_text("WHEEL"))["Build"] == tag
    assert installed.requires == [f"jax=={RELEASE}.*", f"jaxlib=={RELEASE}.*"]
    assert jax.__version__ == RELEASE
    assert not [path for path in installed.files if "torch" in str(path)]


def test_each_extension_exports_only_its_entry_point():
    found = {path.stem: binaries.exports(path) for path in Path(raiden.__path__[0]).glob("*.so")}
    assert found == {
        name: {f"PyInit_{name}"} for name in ("_replay", "_tpu_raiden_jax", "_transfer")
    }


def test_it_was_compiled_against_that_jaxlib():
    header = Path(jaxlib.__path__[0], "include/xla/ffi/api/c_api.h").read_text()
    major, minor = raiden._tpu_raiden_jax.ffi_version
    assert f"XLA_FFI_API_MAJOR {major}\n" in header
    assert f"XLA_FFI_API_MINOR {minor}\n" in header


def test_the_cache_under_jit():
    array = jnp.arange(6.0).reshape(2, 3)
    raiden.configure(block_bytes=16, blocks=3)
    assert [int(jax.jit(raiden.put)(key, array * key)) for key in (1, 2)] == [0, 1]
    cached = jax.jit(lambda key: raiden.get(key, jax.ShapeDtypeStruct((2, 3), array.dtype)) + 1)
    assert cached(2).tolist() == [[1, 3, 5], [7, 9, 11]]


def test_replay_under_jit():
    hits = jax.jit(lambda keys: raiden.replay(keys, blocks=2))(jnp.array([1, 2, 1, 3, 2]))
    assert hits.tolist() == [False, False, True, False, False]


def test_transfer_under_jit():
    copy = jax.jit(lambda array: raiden.transfer(array + 1, block_bytes=5))(jnp.arange(6.0))
    assert copy.tolist() == [1, 2, 3, 4, 5, 6]


def test_a_fault_in_the_runtime_becomes_a_python_error():
    with pytest.raises(Exception, match="INVALID_ARGUMENT"):
        raiden.transfer(jnp.ones(2), block_bytes=0).block_until_ready()
