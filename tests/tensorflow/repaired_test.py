"""The repaired TensorFlow wheel as a file, beside the published one."""

import filecmp
import json

from tests.support import runfiles, wheels
from tests.support.command import mlwheel, peak_mib

WHEEL, PUBLISHED = runfiles.file("wheel"), runfiles.file("published")


def test_it_agrees_with_itself_and_is_no_larger():
    wheels.validate(WHEEL)
    assert WHEEL.name.split("-")[1] == wheels.headers(WHEEL)["Version"]
    assert WHEEL.stat().st_size <= 1.025 * PUBLISHED.stat().st_size


def test_the_command_agrees_in_bounded_memory_and_a_second_repair_changes_nothing(tmp_path):
    name, version = WHEEL.name.split("-")[:2]
    options = ["--layout=cuda12", f"--name={name}", f"--set-version={version}", "--threads=3"]
    assert peak_mib("repair", PUBLISHED, "-o", tmp_path / "first", *options) < 256
    assert "changed 0 of 77" in mlwheel("repair", WHEEL, "-o", tmp_path / "again", *options).stdout
    for folder in ("first", "again"):
        assert filecmp.cmp(WHEEL, tmp_path / folder / WHEEL.name, shallow=False)


def test_the_audit_catches_the_published_wheel_s_cusolver_fault_and_passes_ours():
    result = mlwheel("audit", "--json", "--layout=cuda12", PUBLISHED, WHEEL, check=False)
    published, ours = (
        [f for f in report["findings"] if f["severity"] == "error"]
        for report in json.loads(result.stdout)
    )
    (fault,) = (finding for finding in published if finding["check"] != "search-path")
    assert (fault["check"], fault["about"]) == ("dlopen", "libcusolver.so")
    assert fault["file"] == "tensorflow/libtensorflow_framework.so.2"
    assert ours == []
