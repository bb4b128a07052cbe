"""mlwheel diff."""

from tests.support import binaries, wheels
from tests.support.command import mlwheel, refusal


def test_it_shows_metadata_members_sizes_and_dynamic_entries(tmp_path):
    before = binaries.library(tmp_path / "1/liba.so", "", "-Wl,-rpath,/kept:/old", "-lm")
    after = binaries.library(tmp_path / "2/liba.so", "", "-Wl,-rpath,/kept:/new", soname="libb.so")
    old = {"liba.so": before, "gone": "12345", "same": "", "text": "a", "tool": ""}
    new = {"liba.so": after, "new": "1", "same": "", "text": "ab", "tool": ""}
    old_wheel = wheels.make_wheel(tmp_path, "d", "1", old | {"d-1.data/data/x": ""})
    new_wheel = wheels.make_wheel(
        tmp_path,
        "d",
        "2",
        new | {"d-2.data/data/x": ""},
        metadata="Requires-Dist: six\n\nWords",
        modes={"tool": 0o755},
        tag="py3-none-linux_x86_64",
    )
    lines = [line.strip() for line in mlwheel("diff", old_wheel, new_wheel).stdout.splitlines()]
    expected = """
        - Version: 1
        + Version: 2
        + Requires-Dist: six
        ~ the description
        - Tag: py3-none-any
        + Tag: py3-none-linux_x86_64
        - gone (5 bytes)
        - SONAME liba.so
        + SONAME libb.so
        - NEEDED libm.so.6
        - RUNPATH /old
        + RUNPATH /new
        + new (1 byte)
        ~ text (1 -> 2 bytes)
        ~ tool (now executable)
        1 added, 1 removed, 5 changed, 2 the same
    """
    wanted = [line.strip() for line in expected.strip().splitlines()]
    assert [line for line in lines if line in wanted] == wanted
    assert not [line for line in lines if "/kept" in line or "data/x" in line]
    assert f"({new_wheel.stat().st_size - old_wheel.stat().st_size:+,} bytes)" in lines[-2]


def test_a_bad_wheel_is_named(tmp_path):
    good, bad = wheels.make_wheel(tmp_path, "d", "1", {}), tmp_path / "d-2-py3-none-any.whl"
    bad.write_text("text")
    assert refusal("diff", good, bad).startswith(f"mlwheel: error: {bad}: not a zip archive")
