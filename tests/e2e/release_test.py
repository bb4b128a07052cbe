"""The release targets in copies of this repository, under the settings that a release uses."""

import pytest

from tests.support import bazel, binaries, runfiles, wheels

TARGET = "//ci/wheel:raiden_torch_wheel"
FINISHING = ["MlWheelAssemble", "MlWheelAudit", "MlWheelValidate"]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    with bazel.unlike_clone(tmp_path_factory.mktemp("torch"), runfiles.files("torch")) as started:
        yield started


def test_a_single_release_fetches_only_that_one(workspace):
    wheel = workspace.build(TARGET, "--repo_env=RAIDEN_TORCH_ABIS=2.13.0")
    assert [name.rpartition("/")[2] for name in wheels.names(wheel) if name.endswith(".so")] == [
        "_tpu_raiden_torch_2_13_0.so",
        "libpywrap_2_13_0_common.so",
    ]
    assert wheels.headers(wheel)["Requires-Dist"] == "torch==2.13.*"
    (fetched,) = workspace.downloaded("torch-*")
    assert fetched.startswith("torch-2.13.0")
    assert not workspace.downloaded("jax*") + workspace.downloaded("nanobind*")


def test_two_clones_give_identical_bytes(workspace):
    assert workspace.build(TARGET).read_bytes() == runfiles.file("wheel").read_bytes()
    assert not list((workspace.folder / "bazel-bin/ci/wheel").glob("*.whl"))


@pytest.mark.parametrize(
    ("variables", "version"),
    [
        ("WHEEL_VERSION_EXTRAS=", "0.1.0"),
        ("ML_WHEEL_TYPE=snapshot", "0.1.0.dev0+selfbuilt"),
        ("WHEEL_VERSION_EXTRAS=.dev20260102030405", "0.1.0.dev20260102030405"),
        ("ML_WHEEL_TYPE=nightly ML_WHEEL_BUILD_DATE=2025-01-07", "0.1.0.dev20250107"),
        ("ML_WHEEL_TYPE=release ML_WHEEL_VERSION_SUFFIX=-rc1", "0.1.0rc1"),
        (
            "ML_WHEEL_TYPE=custom ML_WHEEL_BUILD_DATE=20250107 ML_WHEEL_GIT_HASH=00cbe478fc5a1 "
            "ML_WHEEL_VERSION_SUFFIX=custom",
            "0.1.0.dev20250107+cbe478fc5custom",
        ),
    ],
)
def test_a_new_version_only_assembles_again(workspace, variables, version):
    workspace.build(TARGET)
    wheel = workspace.build(TARGET, *(f"--repo_env={pair}" for pair in variables.split()))
    assert wheel.name.startswith(f"tpu_sync_torch-{version}-cp")
    assert wheels.headers(wheel)["Version"] == version
    assert set(workspace.executed()) <= set(FINISHING)
    wheels.validate(wheel)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ("ML_WHEEL_TYPE=nightly", "Pass --repo_env=ML_WHEEL_BUILD_DATE=YYYY-MM-DD"),
        ("ML_WHEEL_TYPE=weekly", '"weekly". Set it to one of: custom, nightly, release, snapshot'),
        ("WHEEL_VERSION_EXTRAS=+a+b", 'WHEEL_VERSION_EXTRAS=+a+b gives the version suffix "+a+b"'),
        ("WHEEL_VERSION_EXTRAS= ML_WHEEL_TYPE=release", "Each sets the whole suffix: unset one"),
    ],
)
def test_a_bad_version_names_its_variable(workspace, variables, message):
    assert message in workspace.error(TARGET, *(f"--repo_env={v}" for v in variables.split()))


def test_the_base_version_comes_from_pyproject(workspace):
    workspace.build(TARGET)
    pyproject = workspace.folder / "examples/raiden/pyproject.toml"
    pyproject.write_bytes(
        b'\xef\xbb\xbf[tool.x]\r\nversion = "9"\r\n[project]\r\nname="x"\r\nversion="2.5"\r\n'
    )
    assert workspace.build(TARGET).name.startswith("tpu_sync_torch-2.5.dev0+selfbuilt-")
    assert workspace.executed() == FINISHING


def test_editing_python_leaves_native_files_alone(workspace):
    workspace.build(TARGET)
    workspace.write({"examples/raiden/tpu_sync/__init__.py": "EDITED = True\n"})
    workspace.build(TARGET)
    assert workspace.executed() in (["Action", *FINISHING[:2]], [*FINISHING[:2], "PyWheel"])


def test_a_function_that_one_torch_lacks_fails_the_build(workspace):
    source = """
        namespace at { class Tensor; }
        namespace at::namedinference { void compute_squeeze_outnames(const Tensor&); }
        extern "C" __attribute__((visibility("default"))) void PyInit__old(at::Tensor* tensor) {
          at::namedinference::compute_squeeze_outnames(*tensor);
        }
    """
    build = """
        load("//rules:defs.bzl", "ml_wheel", "torch_extension")
        torch_extension(name = "_old", srcs = ["old.cc"])
        ml_wheel(name = "wheel", distribution = "old", version = "1", deps = [":_old"])
    """
    workspace.write({"old/BUILD.bazel": build, "old/old.cc": source})
    error = workspace.error("//old:wheel")
    assert ": 1 error, 0 warnings" in error
    symbol = "at::namedinference::compute_squeeze_outnames(at::Tensor const&)"
    assert f"old/_old_2_13_0.so: the variant for 2.13.0 uses {symbol}" in error
    workspace.build("//old:wheel", "--//rules/settings:torch_abis=2.11.0,2.12.0")


@pytest.mark.parametrize(
    ("flags", "stem"),
    [
        ("", "tensorflow-2.22.0.dev0+selfbuilt"),
        ("--config=selfbuild", "tensorflow-2.22.0+selfbuild"),
        ("--config=selfbuild --repo_env=WHEEL_NAME=tf-nightly", "tf_nightly-2.22.0+selfbuild"),
    ],
)
def test_a_self_built_tensorflow_takes_the_place_of_the_published_one(workspace, flags, stem):
    folder, tag = workspace.folder / "dist", "cp311-cp311-linux_x86_64"
    files = {"tensorflow/liba.so": binaries.library(folder / "liba.so", "", "-Wl,-rpath,_solib_k8")}
    own = wheels.make_wheel(folder, "tensorflow", "2.22.0.dev0+selfbuilt", files, tag=tag)
    workspace.write({"dist/BUILD.bazel": 'exports_files(glob(["*.whl"]))'})
    swap = f"--//ci/wheel:tensorflow_input=//dist:{own.name}"
    wheel = workspace.build("//ci/wheel:tensorflow_wheel", swap, *flags.split())
    assert wheel.name == f"{stem}-{tag}.whl"
    assert wheels.names(wheel)[-1] == f"{stem}.dist-info/RECORD"
    metadata = wheels.headers(wheel)
    assert f"{metadata['Name'].replace('-', '_')}-{metadata['Version']}" == stem
    wheels.validate(wheel)
    assert not workspace.downloaded("tensorflow-*")
