"""Inflates with zlib-ng's own functions, because its Python binding cannot stop where a block ends."""

import ctypes
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from zlib_ng import zlib_ng

from mlwheel.errors import InputError

_OK, _STREAM_END, _NO_PROGRESS = 0, 1, -5
_NO_FLUSH, _BLOCK = 0, 5
# data_type after a block that is not the last, with no bit of its last byte left over.
_ENDED_ON_A_BYTE = 128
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


def inflate_noting_ends(
    stored: Iterable[bytes], on_end: Callable[[int, int], None]
) -> Iterator[bytes]:
    """Calls `on_end` with the plain and the stored offset, where a block ends on a whole byte."""
    return _inflate(_library(), stored, on_end)


def _inflate(
    library: ctypes.CDLL, stored: Iterable[bytes], on_end: Callable[[int, int], None]
) -> Iterator[bytes]:
    stream, output = _Stream(), ctypes.create_string_buffer(_OUTPUT_SIZE)
    pointer, size = ctypes.byref(stream), ctypes.sizeof(stream)
    # This form refuses a structure of another size, or of another major version.
    if status := library.zng_inflateInit2_(pointer, -zlib_ng.MAX_WBITS, b"2", size):
        raise InputError(f"zlib-ng cannot start to inflate (status {status})")
    try:
        for data in stored:
            stream.next_in, stream.avail_in, is_full = data, len(data), False
            while stream.avail_in or is_full:
                stream.next_out, stream.avail_out = ctypes.addressof(output), _OUTPUT_SIZE
                for stop in range(_MOST_STOPS, -1, -1):
                    status = library.zng_inflate(pointer, _BLOCK if stop else _NO_FLUSH)
                    if stop and stream.data_type == _ENDED_ON_A_BYTE:
                        on_end(stream.total_out, stream.total_in)
                    if status != _OK or not stream.avail_out:
                        break
                if status not in (_OK, _STREAM_END, _NO_PROGRESS):
                    cause = (stream.msg or b"out of memory").decode()
                    raise InputError(f"its compressed data is damaged ({cause})")
                yield ctypes.string_at(output, _OUTPUT_SIZE - stream.avail_out)
                if status == _STREAM_END:
                    return
                is_full = not stream.avail_out
        raise InputError("its compressed data ends early")
    finally:
        library.zng_inflateEnd(pointer)


@cache
def _library() -> ctypes.CDLL:
    """The one that the binding has loaded, once it has shown that it behaves as expected."""
    # A stored block of one letter, and a last one of another.
    sample, ends = b"\0\1\0\xfe\xffa\1\1\0\xfe\xffb", []
    try:
        library = ctypes.CDLL(zlib_ng.__file__)
        plain = b"".join(_inflate(library, [sample], lambda *end: ends.append(end)))
        if (plain, ends) == (b"ab", [(1, 6)]):
            return library
    except (AttributeError, InputError, OSError):
        pass
    raise InputError(
        f"this build of zlib-ng {zlib_ng.ZLIBNG_RUNTIME_VERSION} does not offer its functions as "
        "expected. Install PyPI's wheel: pip install --force-reinstall --only-binary :all: zlib-ng"
    )
