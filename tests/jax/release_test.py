"""The JAX targets in a copy of this repository, under the settings that a release uses."""

import filecmp
import zipfile

import pytest
from installer.sources import WheelFile
from packaging.metadata import Metadata

from tests.support import bazel, runfiles, wheels
from tests.support.process import run

JAX, RAIDEN = "//ci/wheel:jax_wheel", "//ci/wheel:raiden_jax_wheel"
FLAG = "--//rules/settings:jax_version"
DOWNLOADS = runfiles.files("downloads") + runfiles.files("older")
(PUBLISHED,) = (path for path in DOWNLOADS if path.name == "jax-0.10.2-py3-none-any.whl")


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    with bazel.unlike_clone(tmp_path_factory.mktemp("jax"), DOWNLOADS) as started:
        yield started


def repo_env(variables):
    return [f"--repo_env={pair}" for pair in variables.split()]


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in wheels.package_files(wheel)}


def test_tpu_sync_is_reproducible_and_fetches_one_jaxlib_and_no_torch(workspace):
    assert filecmp.cmp(workspace.build(RAIDEN), runfiles.file("raiden"), shallow=False)
    downloaded = workspace.downloaded("jax*") + workspace.downloaded("torch*")
    assert [name.split("-")[:2] for name in downloaded] == [["jaxlib", "0.10.2"]]


@pytest.mark.parametrize("wheel", runfiles.files("family"), ids=lambda wheel: wheel.parent.name)
def test_the_family_is_reproducible(workspace, wheel):
    assert filecmp.cmp(workspace.build(f"//ci/wheel:{wheel.parent.name}"), wheel, shallow=False)


@pytest.mark.parametrize(
    ("flags", "tag"),
    [
        (["--repo_env=RAIDEN_JAX_VERSION=0.9.2"], "092"),
        ([f"{FLAG}=0.9.2"], "092"),
        (["--repo_env=RAIDEN_JAX_VERSION=0.9.2", f"{FLAG}=0.10.2"], "0102"),
    ],
)
def test_the_flag_and_then_the_variable_choose_the_release(workspace, flags, tag):
    assert f"-{tag}-cp3" in workspace.bazel("cquery", RAIDEN, "--output=files", *flags).stdout


@pytest.mark.parametrize(
    ("target", "flags", "message"),
    [
        (RAIDEN, repo_env("RAIDEN_JAX_VERSION=0.4"), 'RAIDEN_JAX_VERSION names jax "0.4", which'),
        (RAIDEN, [f"{FLAG}=0.4"], "Choose from 0.10.2, 0.9.2, or add jax.release"),
        (JAX, repo_env("ML_WHEEL_TYPE=nightly"), "Pass --repo_env=ML_WHEEL_BUILD_DATE="),
        (
            JAX,
            repo_env("ML_WHEEL_TYPE=custom ML_WHEEL_GIT_HASH=ab ML_WHEEL_VERSION_SUFFIX=+cu12"),
            'ML_WHEEL_VERSION_SUFFIX=+cu12 gives the version suffix "+ab+cu12"',
        ),
        (JAX, repo_env("ML_WHEEL_GIT_HASH=a'b"), "Set it to a commit's hash"),
    ],
)
def test_a_bad_setting_says_what_to_set(workspace, target, flags, message):
    assert message in workspace.error(target, *flags)


def test_a_release_equals_the_published_wheel(workspace):
    wheel = workspace.build(JAX, "--repo_env=ML_WHEEL_TYPE=release")
    assert wheel.name == PUBLISHED.name
    assert len(contents(wheel)) == 621
    assert contents(wheel) == contents(PUBLISHED)
    with WheelFile.open(wheel) as ours, WheelFile.open(PUBLISHED) as theirs:
        new, old = (Metadata.from_email(w.read_dist_info("METADATA")) for w in (ours, theirs))
        assert sorted(new.license_files) == sorted(old.license_files)
        for name in old.license_files:
            path = f"licenses/{name}"
            assert ours.read_dist_info(path) == theirs.read_dist_info(path)
    assert (new.license_expression, new.license) == (old.license, None)
    same = "requires_dist provides_extra requires_python description description_content_type"
    for field in f"{same} summary author author_email home_page classifiers".split():
        assert getattr(new, field) == getattr(old, field), field


@pytest.mark.parametrize(
    ("kind", "version"),
    [
        ("snapshot", "0.10.2.dev0+selfbuilt"),
        ("nightly", "0.10.2.dev20260102"),
        ("release", "0.10.2rc1"),
        ("custom", "0.10.2.dev20260102+abcdef012rc1"),
    ],
)
def test_the_version_and_the_hash_are_stamped(workspace, kind, version):
    flags = repo_env(
        f"ML_WHEEL_TYPE={kind} ML_WHEEL_BUILD_DATE=2026-01-02 ML_WHEEL_VERSION_SUFFIX=rc1 "
        "ML_WHEEL_GIT_HASH=0abcdef0123456"
    )
    wheel = workspace.build(JAX, *flags)
    assert wheel.name == f"jax-{version}-py3-none-any.whl"
    names = {}
    exec(contents(wheel)["jax/version.py"], names)
    assert (names["__version__"], names["_git_hash"]) == (version, "0abcdef0123456")


def test_a_self_built_plugin_takes_the_place_of_the_published_one(workspace):
    files = {"plugin/version.py": "_release_version: str | None = None\n"}
    required = "Requires-Dist: jax_cuda12.PJRT[a]>=1; extra == 'b'\nRequires-Dist: jaxtyping\n"
    own = wheels.make_wheel(workspace.folder / "dist", "plugin", "0.11", files, metadata=required)
    workspace.write({"dist/BUILD.bazel": 'exports_files(glob(["*.whl"]))'})
    swap = f"--//ci/wheel:jaxlib_input=//dist:{own.name}"
    wheel = workspace.build("//ci/wheel:jaxlib_wheel", swap, "--config=selfbuild")
    assert contents(wheel) == {"plugin/version.py": b"_release_version: str = '0.11+selfbuild'\n"}
    assert wheels.headers(wheel).get_all("Requires-Dist") == [
        'jax_cuda12.PJRT[a]==0.11+selfbuild; extra == "b"',
        "jaxtyping",
    ]


def test_the_editable_tree_installs_and_runs(workspace, tmp_path):
    workspace.bazel("run", f"{JAX}.editable", "--", "an editable")
    environment = wheels.Environment(tmp_path)
    links = runfiles.files("family") + runfiles.files("downloads")
    environment.install("--editable", workspace.folder / "an editable", find_links=links)
    code = "import jax; print(jax.__file__, jax.jit(abs)(-2))"
    printed = run(environment.python, "-c", code, cwd="/", env={}).stdout
    assert printed == f"{workspace.folder}/an editable/jax/__init__.py 2\n"
