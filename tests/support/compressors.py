"""Raw deflate streams from compressors other than ours, and wheels that hold such streams."""

import zipfile
import zlib
from functools import partial
from unittest import mock

import deflate
import zopfli.zlib
from zlib_ng import zlib_ng

from tests.support import wheels


def _zlib(content, level=6, *, library=zlib, **options):
    compressor = library.compressobj(level, wbits=-15, **options)
    return compressor.compress(content) + compressor.flush()


def _flushed(content):
    """Stored, empty and coded blocks in turn, as a compressor that flushes leaves them."""
    compressor = zlib.compressobj(wbits=-15)
    flushes = [zlib.Z_SYNC_FLUSH, zlib.Z_PARTIAL_FLUSH, zlib.Z_BLOCK, zlib.Z_FULL_FLUSH]
    parts = (
        compressor.compress(content[at : at + 701]) + compressor.flush(flushes[at % 4])
        for at in range(0, len(content), 701)
    )
    return b"".join(parts) + compressor.flush()


def one_block(content):
    """Every byte is a literal of the fixed code."""
    codes = [f"{0x30 + byte:08b}" if byte < 144 else f"{0x100 + byte:09b}" for byte in range(256)]
    bits = "110" + "".join(map(codes.__getitem__, content)) + "0" * 7
    return int(bits[::-1], 2).to_bytes((len(bits) + 7) // 8, "little")


COMPRESSORS = {
    **{f"zlib-{level}": partial(_zlib, level=level) for level in range(10)},
    **{f"zlib-ng-{level}": partial(_zlib, level=level, library=zlib_ng) for level in (1, 2, 6, 9)},
    **{f"libdeflate-{n}": partial(deflate.deflate_compress, compresslevel=n) for n in (1, 6, 12)},
    "zopfli": lambda content: zopfli.zlib.compress(content, numiterations=1)[2:-4],
    "fixed": partial(_zlib, strategy=zlib.Z_FIXED),
    "small-blocks": partial(_zlib, memLevel=1),
    "flushed": _flushed,
    "one-block": one_block,
}


def make_wheel(compress, *arguments, **options):
    """As `wheels.make_wheel`, which hands zipfile each member in one piece."""
    compressor = mock.Mock(compress=lambda content: bytes(compress(bytes(content))), flush=bytes)
    for_method = {zipfile.ZIP_DEFLATED: compressor}
    with mock.patch.object(zipfile, "_get_compressor", lambda method, _: for_method.get(method)):
        return wheels.make_wheel(*arguments, **options)
