"""Inflates with zlib-ng's own functions, since its Python binding cannot stop at a block's end."""

import ctypes
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from zlib_ng import zlib_ng

from mlwheel.base.errors import InputError

_OK, _STREAM_END, _NO_PROGRESS = 0, 1, -5
_NO_FLUSH, _BLOCK = 0, 5
# data_type after a block that is not the last: this, plus the unused bits of its last byte.
_AFTER_A_BLOCK = 128
# With the compressor's settings, these decide the bytes of a repaired wheel.
_OUTPUT_SIZE = 1 << 19
# Python takes a turn at each stop, so a stream of tiny blocks gets only so many for each output.
_MOST_STOPS = 128


class _Stream(ctypes.Structure):
    """zng_stream."""

    _fields_ = (
        ("next_in", ctypes.c_char_p),
        ("avail_in", ctypes.c_uint32),
        ("total_in", ctypes.c_size_t),
        ("next_out", ctypes.c_void_p),
        ("avail_out", ctypes.c_uint32),
        ("total_out", ctypes.c_size_t),
        ("msg", ctypes.c_char_p),
        ("private", ctypes.c_void_p * 4),
        ("data_type", ctypes.c_int),
        ("adler", ctypes.c_uint32),
        ("reserved", ctypes.c_ulong),
    )


def inflate(
    library: ctypes.CDLL, stored: Iterable[bytes], on_end: Callable[[int, int], None]
) -> Iterator[bytes]:
    """Where a block ends, `on_end` gets the plain offset in bytes and the stored one in bits."""
    stream, output = _Stream(), ctypes.create_string_buffer(_OUTPUT_SIZE)
    pointer, size = ctypes.byref(stream), ctypes.sizeof(stream)
    # This form refuses a structure of another size, or of another major version.
    if status := library.zng_inflateInit2_(pointer, -zlib_ng.MAX_WBITS, b"2", size):
        raise InputError(f"zlib-ng cannot start to inflate (status {status})")
    try:
        data, status = iter(stored), _OK
        while status != _STREAM_END:
            stream.next_out, stream.avail_out = ctypes.addressof(output), _OUTPUT_SIZE
            stops = 0
            while stream.avail_out and status != _STREAM_END:
                if not stream.avail_in:
                    stream.next_in = more = next(data, b"")
                    stream.avail_in = len(more)
                stops += 1
                status = library.zng_inflate(pointer, _BLOCK if stops <= _MOST_STOPS else _NO_FLUSH)
                if status == _NO_PROGRESS and not more:
                    raise InputError("its compressed data ends early")
                if status not in (_OK, _STREAM_END, _NO_PROGRESS):
                    cause = (stream.msg or b"out of memory").decode()
                    raise InputError(f"its compressed data is damaged ({cause})")
                if 0 <= (unused := stream.data_type - _AFTER_A_BLOCK) < 8:
                    on_end(stream.total_out, 8 * stream.total_in - unused)
            yield ctypes.string_at(output, _OUTPUT_SIZE - stream.avail_out)
    finally:
        library.zng_inflateEnd(pointer)


@cache
def zlib_ng_functions() -> ctypes.CDLL | None:
    """The binding's library, if it behaves as expected. That for Windows exports no functions."""
    # A stored block of one letter, and a last one of another.
    sample, ends = b"\0\1\0\xfe\xffa\1\1\0\xfe\xffb", []
    try:
        library = ctypes.CDLL(zlib_ng.__file__)
        plain = b"".join(inflate(library, [sample], lambda *end: ends.append(end)))
    except (AttributeError, InputError, OSError):
        return None
    return library if (plain, ends) == (b"ab", [(1, 48)]) else None
