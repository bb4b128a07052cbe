"""Code signatures: a hash of each page, which the kernel checks as it maps the page."""

import hashlib
import struct
from typing import NamedTuple

from mlwheel.base.errors import InputError
from mlwheel.formats.region import Region, aligned

_EMBEDDED, _DIRECTORY = 0xFADE0CC0, 0xFADE0C02
_VERSION_WITH_EXECUTABLE_SEGMENT = 0x20400
_AD_HOC, _BY_THE_LINKER = 0x2, 0x20000
_SHA256, _SHA256_SIZE, _PAGE_BITS = 2, 32, 12
_DIGESTS = {1: "sha1", _SHA256: "sha256", 3: "sha256", 4: "sha384"}
_HEAD = struct.Struct(">5I4x")
_DIRECTORY_HEAD = struct.Struct(">9I4B16x4Q")
_MOST_BLOBS = 64


class Checked(NamedTuple):
    is_ad_hoc: bool
    matches: bool


def check(file: Region, offset: int, size: int) -> Checked:
    """Whether the pages have their hashes. Who signed them is not checked."""
    try:
        blob = Region(file.stream, file.part(offset, size))
        magic, _, count = blob.unpack(">3I", 0)
        starts = [blob.unpack(">I", 16 + 8 * index)[0] for index in range(min(count, _MOST_BLOBS))]
        # There is one directory for each kind of hash.
        found = [at for at in starts if blob.unpack(">I", at)[0] == _DIRECTORY][:6]
        if magic == _EMBEDDED and found:
            is_ad_hoc = bool(blob.unpack(">I", found[0] + 12)[0] & _AD_HOC)
            return Checked(is_ad_hoc, all(_matches(file, offset, blob, at) for at in found))
    except InputError:
        pass
    return Checked(is_ad_hoc=True, matches=False)


def _matches(file: Region, end: int, blob: Region, at: int) -> bool:
    hashes, _, _, count, limit, size, kind, _, bits = blob.unpack(">5I4B", at + 16)
    if limit != end or kind not in _DIGESTS or not _PAGE_BITS <= bits <= 24 or size < 20:
        return False
    pages = file.blocks(0, limit, 1 << bits)
    actual = b"".join(hashlib.new(_DIGESTS[kind], page).digest()[:size] for page in pages)
    return len(actual) == count * size and actual == blob.read(at + hashes, len(actual))


def size_for(code_size: int, name: str) -> int:
    return _hashes_start(name) + _SHA256_SIZE * _pages(code_size)


def ad_hoc(code: Region, name: str, text: tuple[int, ...], is_program: bool) -> bytes:
    """In the form that linkers write. `text` has the offset and the size of that segment."""
    limit = len(code.extent)
    size, start = size_for(limit, name), _hashes_start(name)
    directory = _DIRECTORY_HEAD.pack(
        *(
            _DIRECTORY,
            size - _HEAD.size,
            _VERSION_WITH_EXECUTABLE_SEGMENT,
            _AD_HOC | _BY_THE_LINKER,
        ),
        *(start - _HEAD.size, _DIRECTORY_HEAD.size, 0, _pages(limit), limit),
        *(_SHA256_SIZE, _SHA256, 0, _PAGE_BITS),
        *(0, *text, is_program),
    )
    head = _HEAD.pack(_EMBEDDED, size, 1, 0, _HEAD.size) + directory + name.encode()
    pages = code.blocks(0, limit, 1 << _PAGE_BITS)
    return head.ljust(start, b"\0") + b"".join(hashlib.sha256(page).digest() for page in pages)


def _hashes_start(name: str) -> int:
    return aligned(_HEAD.size + _DIRECTORY_HEAD.size + len(name.encode()) + 1, 16)


def _pages(size: int) -> int:
    return aligned(size, 1 << _PAGE_BITS) >> _PAGE_BITS
