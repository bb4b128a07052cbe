"""Damage, which `archive` finds, and `size`."""

import random

import pytest

from tests.audit.auditing import only, passes, report
from tests.support import wheels
from tests.support.command import mlwheel, rewritten


@pytest.fixture
def make(tmp_path):
    def make(files=(), version="1.0", **options):
        files = {"p/a.py": "text"} | dict(files)
        return wheels.make_wheel(tmp_path / "in", "demo", version, files, **options)

    return make


def renamed(wheel, old, new):
    return wheel.rename(wheel.with_name(wheel.name.replace(old, new)))


def test_a_pure_wheel_passes(make):
    found = report(make(), "--pypi")
    assert passes(found)
    assert (found["wheel"], found["lowest_platform_tag"]) == ("demo-1.0-py3-none-any.whl", "any")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("py3", "py2.py3", "WHEEL: its tags are py3-none-any, and the name has py2-none-any, py3"),
        ("-py3", "-7-py3", "WHEEL: its build tag is '', and the name has '7'"),
    ],
)
def test_a_wheel_that_was_only_renamed(make, tmp_path, old, new, cause):
    wheel = renamed(make(), old, new)
    assert cause in only(report(wheel), "archive", "warning")
    assert passes(report(rewritten("retag", wheel, tmp_path / "out")))


@pytest.mark.parametrize(
    ("stated", "severity"),
    [
        ("py3-none-linux_x86_64", "warning"),
        ("py3-none-manylinux2014_x86_64", "warning"),
        ("py3-none-manylinux_2_28_aarch64", "error"),
        ("cp39-cp39-manylinux_2_28_x86_64", "error"),
    ],
)
def test_other_tags_in_wheel_are_an_error_if_pip_check_fails(tmp_path, stated, severity):
    wheel = wheels.make_wheel(tmp_path, "demo", "1", {"a.py": ""}, tag=stated)
    wheel = wheel.rename(tmp_path / "demo-1-py3-none-manylinux_2_28_x86_64.whl")
    assert "its tags are" in only(report(wheel), "archive", severity)
    checked = wheels.Environment(tmp_path / "venv").install(wheel).pip("check", check=False)
    assert bool(checked.returncode) == (severity == "error")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda w: w.write_bytes(w.read_bytes()[:-30]), "not a zip archive, or a truncated one"),
        (lambda w: wheels.wrong_crc(w, "p/a.py"), "p/a.py: its CRC is"),
        (lambda w: wheels.change(w, "p/a.py", bytes.upper), "p/a.py: its hash is"),
        (lambda w: wheels.change(w, "p/big", bytes.upper), "p/big: its hash is"),
        (lambda w: wheels.change(w, "../x", lambda _: b""), "not a plain relative path"),
        (lambda w: wheels.change(w, "b-1.dist-info/x", lambda _: b""), "one top-level .dist-info"),
    ],
)
def test_damage_in_any_member_is_one_line(make, damage, cause):
    wheel = make({"p/big": "a" * 3_000_000})
    damage(wheel)
    result = mlwheel("audit", wheel, check=False)
    (line,) = (result.stdout + result.stderr).splitlines()
    assert result.returncode == 1
    assert line.startswith(f"{wheel.name}: error [archive] ")
    assert cause in line
    assert report(wheel)["lowest_platform_tag"] is None


def test_a_truncated_elf_file(make):
    wheel = make({"p/cut.so": b"\x7fELF\2\1\1"})
    assert "p/cut.so: truncated" in only(report(wheel), "archive")


def test_the_size_budget_lists_the_largest_members(make):
    noise = random.Random(0).randbytes
    wheel = make({"p/small": noise(300_000), "p/large": noise(900_000)})
    message = only(report(wheel, "--size-budget-mib=1"), "size")
    assert "it has 1.1 MiB, and its budget is 1 MiB" in message
    assert "are p/large (900.3 kB), p/small (300.1 kB)" in message
    assert passes(report(wheel, "--size-budget-mib=2", "--pypi"))


def test_pypi_s_own_limit(make):
    wheel = make({"p/large": random.Random(0).randbytes(1 << 20) * 101})
    assert "PyPI's limit is 100 MiB" in only(report(wheel, "--pypi"), "size")
    assert passes(report(wheel, "--pypi", "--size-budget-mib=200"))


@pytest.mark.parametrize(("name", "severity"), [("p/a.h", "warning"), ("p/a.py", "error")])
def test_a_file_that_only_record_has(tmp_path, name, severity):
    wheel = wheels.change(wheels.make_wheel(tmp_path, "p", "1", {name: ""}), name, lambda _: None)
    wheels.Environment(tmp_path / "venv").install(wheel)
    assert f"it lists {name}, which is not in" in only(report(wheel), "archive", severity)
