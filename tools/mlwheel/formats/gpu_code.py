"""The GPU architectures that a file has code for. Only the containers' headers are read."""

import io
import re
import struct
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from types import ModuleType
from typing import IO

from mlwheel.base import gpus
from mlwheel.base.errors import InputError, refusing
from mlwheel.formats.parts import AMD_BUNDLES, Part
from mlwheel.formats.region import Region, aligned

# NVIDIA does not document its container. The tests compare our reading with cuobjdump's.
_FATBIN_MAGIC = 0xBA55ED50
# magic, header size, size of the entries
_FATBIN = struct.Struct("<I2xHQ")
# kind, header size, code size, minor and major version, architecture, flags
_ENTRY = struct.Struct("<H2xIQ8xHHI8xQ")
_PTX = 1
_KINDS = {_PTX: "compute", 2: "sm"}
_SUFFIXES = {0x100000: "a", 0x200000: "f"}
_FATBIN_ALIGNMENT = 8
_LZ4, _ZSTD = 0x2000, 0x8000
_LEVEL_FOR_SIZE = 16
# Driver 550, which came with it, is the first that reads such code.
ZSTD_SINCE_CUDA = (12, 4)

# "Clang Offload Bundler" in Clang's manual has these two formats.
_BUNDLE_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
_COMPRESSED_MAGIC = b"CCOB"
_COMPRESSED_HEADER_SIZES = {1: 20, 2: 24, 3: 32}
_ZLIB = 0
# offset, size, length of the name that follows
_BUNDLE_ENTRY = struct.Struct("<3Q")
_BUNDLE_ALIGNMENT = 4096
_LONGEST_BUNDLE_HEADER = 1 << 14
# zstd yields nothing before it has a whole block, of up to 128 KiB.
_COMPRESSED_READ_SIZE = 1 << 18


@dataclass(frozen=True)
class GpuCode:
    architectures: tuple[str, ...] = ()
    ptx_version: tuple[int, int] = (0, 0)
    """That of the newest PTX, which an older driver cannot compile."""
    fault: str = ""
    """Why it cannot be read."""
    has_zstd: bool = False
    """Whether CUDA code is compressed as `--compress-mode=size` does it."""


def read(stream: IO[bytes], of_cuda: Iterable[range], of_hip: Iterable[range]) -> GpuCode:
    """From the sections in which the file's format keeps each vendor's code."""
    file = Region(stream)
    try:
        cuda = {(one.kind, v, flags) for at in of_cuda for one, v, flags in _cuda(file, at)}
        found = {one.kind for extent in of_hip for *_, some in _hip(file, extent) for one in some}
    except InputError as error:
        return GpuCode(fault=str(error))
    found.update(name for name, *_ in cuda)
    versions = [version for name, version, _ in cuda if name.startswith("compute")]
    return GpuCode(
        tuple(sorted(found, key=gpus.numeric_order)),
        max(versions, default=(0, 0)),
        has_zstd=any(flags & _ZSTD for *_, flags in cuda),
    )


def parts(stream: IO[bytes], of_cuda: Iterable[range], of_hip: Iterable[range]) -> Iterator[Part]:
    """Up to the first that cannot be read, which the audit reports."""
    with suppress(InputError):
        yield from _parts(Region(stream), of_cuda, of_hip)


def _parts(file: Region, of_cuda: Iterable[range], of_hip: Iterable[range]) -> Iterator[Part]:
    yield from (part for extent in of_cuda for part, *_ in _cuda(file, extent))
    for extent in of_hip:
        bundles = list(_hip(file, extent))
        stops = [at for at, _, _ in bundles[1:]] + [extent.stop]
        for (at, is_plain, targets), stop in zip(bundles, stops, strict=False):
            if is_plain:
                for name, place, _ in targets:
                    yield Part(name, range(at, stop)[place.start : place.stop])
            elif targets:
                yield Part(AMD_BUNDLES if targets[1:] else targets[0].kind, range(at, stop))


def size_if_compressed(code: bytes) -> int:
    """Close to what nvcc's --compress-mode=size makes of it."""
    return len(_zstd().compress(code, _LEVEL_FOR_SIZE))


def pruned(section: bytes, *, keeps_ptx: bool) -> bytes:
    """The containers without their machine code, as nvprune leaves them. Each stays in its place.

    The driver links their PTX for a GPU that the device link has made no machine code for.
    """
    file, kept = Region(io.BytesIO(section)), bytearray()
    for start, first, end in _containers(file, range(len(section))):
        entries = [extent for extent, kind, *_ in _entries(file, first, end) if kind == _PTX]
        code = b"".join(section[extent.start : extent.stop] for extent in entries if keeps_ptx)
        header = bytearray(section[start:first])
        struct.pack_into("<Q", header, _FATBIN.size - 8, len(code))
        kept = kept.ljust(start, b"\0") + header + code
    return bytes(kept)


def _cuda(file: Region, extent: range) -> Iterator[tuple[Part, tuple[int, int], int]]:
    """Each piece of code, with its version and its flags."""
    for _, first, end in _containers(file, extent):
        for code, kind, minor, major, number, flags in _entries(file, first, end):
            if kind in _KINDS:
                suffix = "".join(letter for bit, letter in _SUFFIXES.items() if flags & bit)
                name = str(gpus.Nvidia(_KINDS[kind], str(number), suffix))
                yield Part(name, code, not flags & (_LZ4 | _ZSTD)), (major, minor), flags


def _containers(file: Region, extent: range) -> Iterator[tuple[int, int, int]]:
    """Where each starts, has its first entry, and ends."""
    at = extent.start
    while at + _FATBIN.size <= extent.stop:
        magic, header_size, size = _FATBIN.unpack(file.read(at, _FATBIN.size))
        if magic != _FATBIN_MAGIC:
            at = _after_padding(file, at, extent)
            continue
        end = at + header_size + size
        if header_size < _FATBIN.size or end > extent.stop:
            raise InputError("damaged CUDA code: a container runs past its section")
        yield at, at + header_size, end
        at = end


def _entries(file: Region, at: int, end: int) -> Iterator[tuple[range, int, int, int, int, int]]:
    """Each one's extent, and the fields of `_ENTRY` but the sizes."""
    while at + _ENTRY.size <= end:
        kind, header_size, size, minor, major, number, flags = _ENTRY.unpack(
            file.read(at, _ENTRY.size)
        )
        if header_size < _ENTRY.size:
            raise InputError("damaged CUDA code: an entry has no header")
        yield range(at, min(at + header_size + size, end)), kind, minor, major, number, flags
        at += header_size + size


def _after_padding(file: Region, at: int, extent: range) -> int:
    start = extent.start + aligned(at + 1 - extent.start, _FATBIN_ALIGNMENT)
    for block in file.blocks(start, extent.stop, 4096):
        for found in re.finditer(struct.pack("<I", _FATBIN_MAGIC), block):
            if found.start() % _FATBIN_ALIGNMENT == 0:
                return start + found.start()
        start += len(block)
    return extent.stop


def _hip(file: Region, extent: range) -> Iterator[tuple[int, bool, list[Part]]]:
    """Each bundle's start, whether it is uncompressed, and the code's places within it."""
    for at in range(extent.start, extent.stop, _BUNDLE_ALIGNMENT):
        left = extent.stop - at
        magic = file.read(at, min(len(_BUNDLE_MAGIC), left))
        reason = "damaged ROCm code: a bundle's header is cut short"
        with refusing(reason, struct.error, OverflowError):
            if magic == _BUNDLE_MAGIC:
                yield at, True, list(_targets(file.read(at, min(_LONGEST_BUNDLE_HEADER, left))))
            elif magic.startswith(_COMPRESSED_MAGIC):
                start = _expanded(file.read(at, min(_COMPRESSED_READ_SIZE, left)))
                yield at, False, list(_targets(start))


def _zstd() -> ModuleType:
    # Imported here because few wheels need it.
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def _expanded(bundle: bytes) -> bytes:
    zstd = _zstd()
    version, method = struct.unpack_from("<2H", bundle, len(_COMPRESSED_MAGIC))
    if version not in _COMPRESSED_HEADER_SIZES:
        raise InputError(f"its ROCm code is in bundle format {version}, which is not supported")
    data = bundle[_COMPRESSED_HEADER_SIZES[version] :]
    with refusing("damaged ROCm code: {error}", zlib.error, zstd.ZstdError):
        reader = zlib.decompressobj() if method == _ZLIB else zstd.ZstdDecompressor()
        return bytes(reader.decompress(data, _LONGEST_BUNDLE_HEADER))


def _targets(bundle: bytes) -> Iterator[Part]:
    (count,) = struct.unpack_from("<Q", bundle, len(_BUNDLE_MAGIC))
    at = len(_BUNDLE_MAGIC) + 8
    for _ in range(count):
        offset, size, length = _BUNDLE_ENTRY.unpack_from(bundle, at)
        at += _BUNDLE_ENTRY.size + length
        if name := gpus.amd_architecture_in(bundle[at - length : at].decode(errors="replace")):
            yield Part(name, range(offset, offset + size))
