"""`mlwheel size`, judged by what the wheel loses when another tool removes each part."""

import json
import random
import re
import struct

import pytest

from tests.support import binaries, wheels
from tests.support.command import mlwheel, refusal
from tests.support.process import run

TAG = "py3-none-linux_x86_64"
NOISE = random.Random(0)
SOURCE = "".join(
    f"int f{NOISE.getrandbits(96):x}(int x) {{ return x * {NOISE.getrandbits(30)}; }}\n"
    for _ in range(1500)
)


def pack(folder, files):
    return wheels.make_wheel(folder, "p", "1", files, tag=TAG)


def measured(wheel):
    (result,) = json.loads(mlwheel("size", "--json", wheel).stdout)
    assert sum(result["parts"].values()) == wheel.stat().st_size
    return result


def saving(result, start):
    (size,) = (size for remedy, size in result["remedies"].items() if remedy.startswith(start))
    return size


def with_sections(folder, sections):
    library = binaries.library(folder / "liba.so")
    for name, content in sections.items():
        (folder / "section").write_bytes(content)
        run("objcopy", f"--add-section={name}={folder}/section", library)
    return measured(pack(folder, {"p/liba.so": library}))


def fatbin(number, code):
    entry = struct.pack("<HHIQ12xI32x", 2, 1, 64, len(code), number) + code
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry


def test_stripping_saves_what_it_says(tmp_path):
    library = binaries.library(tmp_path / "liba.so", SOURCE, "-g")
    before = measured(pack(tmp_path / "before", {"p/liba.so": library}))
    assert {"debug data", "symbol names"} < set(before["files"]["p/liba.so"])
    run("strip", library)
    after = measured(pack(tmp_path / "after", {"p/liba.so": library}))
    assert saving(before, "strip") == pytest.approx(before["size"] - after["size"], rel=0.03)
    assert not [remedy for remedy in after["remedies"] if remedy.startswith("strip")]


def test_hiding_saves_at_most_what_it_says(tmp_path):
    results = [
        measured(pack(tmp_path / kind, {"p/liba.so": library}))
        for kind in ("default", "hidden")
        for library in [
            binaries.library(tmp_path / "liba.so", SOURCE, "-s", f"-fvisibility={kind}")
        ]
    ]
    saved = results[0]["size"] - results[1]["size"]
    assert saved == pytest.approx(saving(results[0], "hide"), rel=0.05)


def test_a_copy_counts_once_as_what_it_is(tmp_path):
    library = binaries.library(tmp_path / "liba.so")
    result = measured(pack(tmp_path, {"p/liba.so": library, "p/liba.so.1": library}))
    first, second = result["files"]["p/liba.so"], result["files"]["p/liba.so.1"]
    assert second == {"copies of other files": sum(first.values())}
    assert saving(result, "ship each file once") == sum(first.values())


def test_each_architecture_has_its_compressed_bytes(tmp_path):
    code = fatbin(80, NOISE.randbytes(40_000)) + fatbin(90, NOISE.randbytes(8000) + bytes(400_000))
    name = b"hipv4-amdgcn-amd-amdhsa--gfx942"
    bundle = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<4Q", 1, 4096, 20_000, len(name)) + name
    bundle = bundle.ljust(4096, b"\0") + NOISE.randbytes(20_000)
    inputs = fatbin(80, NOISE.randbytes(30_000))
    sections = {".nv_fatbin": code, ".hip_fatbin": bundle, "__nv_relfatbin": inputs}
    result = with_sections(tmp_path, sections)
    found = [result["parts"][name] for name in ("sm_80", "sm_90", "gfx942")]
    assert found == pytest.approx([40_000, 8500, 20_000], abs=1000)
    assert saving(result, "drop the machine code") == pytest.approx(30_000, rel=0.02)


def test_code_that_awaits_a_device_link_is_not_left_over(tmp_path):
    result = with_sections(tmp_path, {"__nv_relfatbin": fatbin(80, NOISE.randbytes(30_000))})
    assert result["parts"]["sm_80"] == pytest.approx(30_000, rel=0.02)


def test_gpu_code_that_cannot_be_read_counts_as_the_host_s(tmp_path):
    result = with_sections(tmp_path, {".hip_fatbin": b"CCOB\x09\0" + NOISE.randbytes(30_000)})
    assert result["parts"]["host code and data"] > 30_000


def test_the_text_lists_parts_files_and_remedies(tmp_path):
    files = {f"p/{n}.txt": NOISE.randbytes(1000 * n) for n in range(1, 12)}
    wheel = pack(tmp_path, files | {"p/\x7f": files["p/11.txt"]})
    lines = [" ".join(line.split()) for line in mlwheel("size", wheel).stdout.splitlines()]
    assert lines[1] == "parts"
    assert re.fullmatch(r"66\.\d kB 8\d% files that are not native", lines[2])
    assert "11.0 kB 14% p/\\x7f" in lines
    assert lines[-3].endswith(" 4 more files")
    assert lines[-2:] == ["to save", "11.0 kB 14% ship each file once"]


def test_a_damaged_file_is_named(tmp_path):
    cut = binaries.library(tmp_path / "liba.so").read_bytes()[:1000]
    assert "p/liba.so: truncated" in refusal("size", pack(tmp_path, {"p/liba.so": cut}))


def test_the_audit_s_finding_has_the_parts_and_the_remedies(tmp_path):
    wheel = pack(tmp_path, dict.fromkeys(["p/a", "p/b"], NOISE.randbytes(600_000)))
    printed = mlwheel("audit", wheel, "--size-budget-mib=1", check=False).stdout
    assert "copies of other files (600.2 kB)" in printed
    assert "To save 600.2 kB, ship each file once" in printed
