"""The stable ABI and operator libraries, as built. installed_test runs them."""

import json
import re

import pytest
from torch_abi_audit import inspect_extension
from torch_abi_audit.torch_versions import stable_shim_versions

from mlwheel.providers.stable_abi import first_releases
from tests.audit.auditing import report
from tests.support import binaries, runfiles, wheels
from tests.support.command import refusal


def test_one_file_with_open_bounds(tmp_path):
    wheel = runfiles.file("stable")
    assert re.fullmatch(r"stable-1-cp39-abi3-manylinux_2_\d+_x86_64.whl", wheel.name)
    assert wheels.package_files(wheel) == ["stable/_C.abi3.so"]
    assert wheels.headers(wheel).get_all("Requires-Dist") == ["torch>=2.10"]
    module = wheels.unpack(wheel, tmp_path) / "stable/_C.abi3.so"
    assert [n for n in binaries.dynamic(module).needed if "torch" in n] == ["libtorch_cpu.so"]
    assert report(wheel, "--stable-abi=2.10")["findings"] == []


def test_a_library_of_operators_is_for_any_python(tmp_path):
    wheel = runfiles.file("library")
    assert "-py3-none-manylinux_" in wheel.name
    variants = [f"each/_ops_2_{minor}_0.so" for minor in (11, 12, 13)]
    assert wheels.package_files(wheel) == ["each/_ops.py", *variants]
    assert wheels.headers(wheel)["Requires-Dist"] == "torch<2.14,>=2.11"
    for variant in variants:
        assert binaries.exports(wheels.unpack(wheel, tmp_path) / variant) == set()
        assert "libtorch_python.so" not in binaries.dynamic(tmp_path / variant).needed


def test_the_build_s_audit_names_each_fault():
    (path,) = (path for path in runfiles.files("report") if path.suffix == ".json")
    findings = json.loads(path.read_text())["findings"]
    assert {(f["check"], f["severity"]) for f in findings} == {("stable-abi", "error")}
    assert {f["file"]: f["about"] for f in findings} == {
        "faulty.libs/libhelper.so": "at::get_num_threads()",
        "stable/c_function.abi3.so": "cpuinfo_initialize",
        "stable/too_new.abi3.so": "torch_tag_pointwise",
        "stable/unstable.abi3.so": "at::get_num_threads()",
    }
    assert any("came with torch 2.12, and it is for 2.10" in f["message"] for f in findings)


@pytest.mark.parametrize("name", ["stable", "gpu", "faulty", "library"])
@pytest.mark.parametrize("minor", [9, 10, 12])
def test_torch_abi_audit_agrees(tmp_path, name, minor):
    wheel, refused = runfiles.file(name), set()
    for file in binaries.elf_files(wheels.unpack(wheel, tmp_path)):
        verdict = inspect_extension(file).torch
        floor = int((verdict.min_torch_version or "2.9").split(".")[1])
        if verdict.unstable_symbols or floor > minor:
            refused.add(str(file.relative_to(tmp_path)))
    findings = report(wheel, f"--stable-abi=2.{minor}")["findings"]
    assert {f["file"] for f in findings if f["check"] == "stable-abi"} == refused
    assert refused or (name, minor) in [("stable", 10), ("stable", 12)] or name == "gpu"


def test_each_function_has_the_release_that_torch_abi_audit_gives():
    theirs = {name: version[:2] for name, version in stable_shim_versions().items()}
    ours = first_releases()
    assert len(ours.keys() & theirs.keys()) > 750
    assert {name for name in ours.keys() & theirs.keys() if ours[name] != theirs[name]} == set()
    # Its list also has the names of types.
    assert {
        name for name in theirs.keys() - ours.keys() if re.match(r"(aoti_)?torch_.*[^t]$", name)
    } == set()


@pytest.mark.parametrize("text", ["2", "2.8", "2.10.0", "new"])
def test_a_target_that_is_no_release_is_refused(text):
    line = refusal("audit", runfiles.file("stable"), f"--stable-abi={text}", status=2)
    assert f"{text!r} is not a torch release with a stable ABI" in line
