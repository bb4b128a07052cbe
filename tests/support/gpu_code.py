"""Containers of GPU code, with headers and no code."""

import struct
import zlib


def fatbin(*entries):
    """Each entry is a kind, an architecture and flags."""
    body = b"".join(
        struct.pack("<HHIQ12xI8xQ16x", k, 1, 64, 8, n, f) + bytes(8) for k, n, f in entries
    )
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def bundle(*targets):
    names = [b"host-x86_64-unknown-linux", *(b"hipv4-amdgcn-amd-amdhsa--" + t for t in targets)]
    entries = b"".join(struct.pack("<3Q", 0, 0, len(name)) + name for name in names)
    return b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(names)) + entries


def compressed(content):
    return b"CCOB" + struct.pack("<2H16x", 2, 0) + zlib.compress(content)
