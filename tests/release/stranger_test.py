"""examples/consumer, outside the checkout, on a release archive and on a git URL."""

import re
import shutil

import pytest

from tests.support import bazel, runfiles, wheels
from tests.support.command import mlwheel
from tests.support.process import run

DOWNLOADS = runfiles.files("pybind11") + runfiles.files("torch")


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return bazel.commit(bazel.copy_checkout(tmp_path_factory.mktemp("ours") / "checkout"))


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, checkout):
    folder = tmp_path_factory.mktemp("theirs") / "mathkit"
    shutil.copytree(checkout / "examples/consumer", folder)
    with bazel.workspace(folder, checkout, wheels=DOWNLOADS) as started:
        yield started


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    environment = wheels.Environment(tmp_path_factory.mktemp("venv"))
    return environment.install("torch", find_links=runfiles.files("requirements"))


def by_archive(checkout):
    return run("bash", checkout / ".ci/archive", checkout.parent / "release", "v0.1.0").stdout


def by_git(checkout):
    commit = run("git", "rev-parse", "HEAD", cwd=checkout).stdout.strip()
    source = f'remote = "{checkout.as_uri()}", commit = "{commit}"'
    name = '"rules_ml_wheel"'
    return f"bazel_dep(name = {name})\ngit_override(module_name = {name}, {source})"


@pytest.mark.parametrize("dependency", [by_archive, by_git])
def test_it_builds_installs_and_runs(checkout, workspace, environment, tmp_path, dependency):
    module = (checkout / "examples/consumer/MODULE.bazel").read_text()
    ours = r'bazel_dep\(name = "rules_ml_wheel".*?local_path_override\(.*?\)'
    workspace.write({"MODULE.bazel": re.sub(ours, dependency(checkout), module, flags=re.DOTALL)})
    workspace.bazel("test", "//:wheel_test")
    workspace.bazel("run", "//:dist", "--repo_env=ML_WHEEL_TYPE=release", "--", tmp_path)
    assert not (workspace.output_base / "external/rules_ml_wheel~").is_symlink()

    reports = mlwheel("audit", "--pypi", *tmp_path.glob("*.whl")).stdout
    assert reports.count("-manylinux_2_28_x86_64.whl: 0 errors") == 2
    index = f"--index-url={(tmp_path / 'simple').as_uri()}"
    environment.pip("install", index, "mathkit-torch")
    results = "[mathkit.primes_below(10), mathkit_torch.normalized(torch.ones(2)).tolist()]"
    assert environment.evaluate("import mathkit, mathkit_torch, torch", results) == [
        [2, 3, 5, 7],
        [0.5, 0.5],
    ]
    environment.pip("uninstall", "--yes", "mathkit", "mathkit-torch")


def test_nothing_of_our_own_development_is_fetched(workspace):
    workspace.bazel("build", "//...")
    fetched = [path.name for path in workspace.output_base.glob("external/rules_ml_wheel~~*/")]
    assert fetched
    for name in fetched:
        assert re.match(
            r"ml_wheel_|manylinux_(toolchains|(gcc|stand_in)_x86_64)|my_version|pybind11|torch$|torch_2_13_0($|_cp)",
            name.rpartition("~")[2],
        )


def test_an_archive_for_another_tag_is_refused(checkout, tmp_path):
    result = run("bash", checkout / ".ci/archive", tmp_path, "v9", check=False)
    assert "The tag is v9, and MODULE.bazel has the version" in result.stderr
    assert not list(tmp_path.iterdir())
