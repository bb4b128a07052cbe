"""The example projects, on each Bazel and with each set-up that bazelw has the modules for."""

import pytest

from tests.support import bazel, runfiles, wheels

DOWNLOADS = runfiles.files("pybind11") + runfiles.files("torch")


# stranger_test has the module on Bazel 7.
@pytest.mark.parametrize(
    ("example", "major"),
    [("host_compiler", 7), ("consumer", 8), ("workspace", 7), ("workspace", 8)],
)
def test_it_builds_its_wheels_and_passes_its_test(tmp_path, example, major):
    checkout = bazel.copy_checkout(tmp_path / "checkout")
    folder = checkout / "examples" / example
    if major != 7:
        (folder / ".bazelversion").write_text(f"{major}.x\n")
        # As in JAX and TensorFlow, where .bazelrc turns it off.
        (folder / "MODULE.bazel").touch()
    with bazel.workspace(folder, checkout, wheels=DOWNLOADS) as workspace:
        assert workspace.bazel("info", "release").stdout.startswith(f"release {major}.")
        workspace.bazel("test", "//:wheel_test")
        workspace.bazel("run", "//:dist", "--", tmp_path / "dist")
    assert [wheels.package_files(wheel) for wheel in sorted(tmp_path.glob("dist/*.whl"))] == [
        ["mathkit/__init__.py", "mathkit/_primes.so"],
        ["mathkit_torch/__init__.py", "mathkit_torch/_ops.py", "mathkit_torch/_ops_2_13_0.so"],
    ]
