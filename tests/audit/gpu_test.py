"""`gpu-architectures` on containers that the test writes. oracles_test has real ones."""

import struct
import zlib

import pytest

from tests.audit.auditing import Tree, only, passes


def fatbin(*entries):
    body = b"".join(
        struct.pack("<HHIQ12xI8xQ16x", k, 1, 64, 8, n, f) + bytes(8) for k, n, f in entries
    )
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def bundle(*targets):
    names = [b"host-x86_64-unknown-linux", *(b"hipv4-amdgcn-amd-amdhsa--" + t for t in targets)]
    entries = b"".join(struct.pack("<3Q", 0, 0, len(name)) + name for name in names)
    return b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(names)) + entries


def with_section(tmp_path, section, content):
    tree = Tree(tmp_path)
    source = (
        f'__attribute__((section("{section}"))) const char code[] = {{{str(list(content))[1:-1]}}};'
    )
    tree.library("p/libkernels.so", source)
    tree.library("p/libplain.so")
    return tree


def test_cuda_code_is_reported_and_required(tmp_path):
    content = fatbin((2, 100, 0), (2, 90, 0x100000)) + bytes(24) + fatbin((1, 120, 0), (2, 80, 0))
    tree = with_section(tmp_path, ".nv_fatbin", content)
    found = tree.audit(
        *(f"--gpu-architecture={name}" for name in ("sm_80", "sm_90", "compute_120"))
    )
    assert passes(found)
    assert found["gpu_architectures"] == {
        "p/libkernels.so": ["compute_120", "sm_80", "sm_90a", "sm_100"]
    }
    message = only(tree.audit("--gpu-architecture=sm_120"), "gpu-architectures")
    assert (
        "p/libkernels.so: it has code for compute_120 sm_80 sm_90a sm_100, and none for sm_120"
        in message
    )
    assert "no file has code for gfx942" in only(
        tree.audit("--gpu-architecture=gfx942"), "gpu-architectures"
    )


def test_rocm_code_plain_and_compressed(tmp_path):
    compressed = b"CCOB" + struct.pack("<2H16x", 2, 0) + zlib.compress(bundle(b"gfx1100"))
    content = bundle(b"gfx90a:xnack-", b"gfx942").ljust(4096, b"\0") + compressed
    found = with_section(tmp_path, ".hip_fatbin", content).audit("--gpu-architecture=gfx90a")
    assert passes(found)
    assert found["gpu_architectures"] == {"p/libkernels.so": ["gfx90a", "gfx942", "gfx1100"]}


@pytest.mark.parametrize(
    ("section", "content"),
    [
        (".nv_fatbin", fatbin((2, 80, 0))[:-9]),
        (".hip_fatbin", bundle(b"gfx942")[:40]),
        (".hip_fatbin", b"CCOB\3\0\1\0" + bytes(40)),
    ],
)
def test_a_damaged_container(tmp_path, section, content):
    assert "p/libkernels.so: damaged" in only(
        with_section(tmp_path, section, content).audit(), "archive"
    )
