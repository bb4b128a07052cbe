"""The block cache, as functions that work under `jax.jit`."""

import jax
import numpy as np

from tpu_sync.frameworks.jax import _replay, _tpu_raiden_jax, _transfer

jax.ffi.register_ffi_target("raiden_put", _tpu_raiden_jax.put)
jax.ffi.register_ffi_target("raiden_get", _tpu_raiden_jax.get)
jax.ffi.register_ffi_target("raiden_replay", _replay.replay)
jax.ffi.register_ffi_target("raiden_transfer", _transfer.transfer)


def configure(*, block_bytes: int, blocks: int) -> None:
    """Starts an empty cache for `put` and `get`."""
    _tpu_raiden_jax.configure(block_bytes, blocks)


def put(key: jax.Array, value: jax.Array) -> jax.Array:
    """Stores a value, and returns how many others it evicted."""
    count = jax.ShapeDtypeStruct((), np.int32)
    return jax.ffi.ffi_call("raiden_put", count, has_side_effect=True)(key, value)


def get(key: jax.Array, like: jax.ShapeDtypeStruct) -> jax.Array:
    return jax.ffi.ffi_call("raiden_get", like, has_side_effect=True)(key)


def replay(keys: jax.Array, *, blocks: int) -> jax.Array:
    """Whether each key of a trace would hit a cache of that many entries."""
    hits = jax.ShapeDtypeStruct(keys.shape, np.bool_)
    return jax.ffi.ffi_call("raiden_replay", hits)(keys, blocks=np.uint64(blocks))


def transfer(array: jax.Array, *, block_bytes: int) -> jax.Array:
    copy = jax.ShapeDtypeStruct(array.shape, array.dtype)
    return jax.ffi.ffi_call("raiden_transfer", copy)(array, block_bytes=np.uint64(block_bytes))
