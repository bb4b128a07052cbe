"""Which files an sdist may have, in each state that git can be in."""

import json

import pytest

from repo.host import HostError
from repo.project import Listing
from tests.support import bazel
from tests.support.process import run


def listed(root, files, include=()):
    pyproject = f"[build-system]\n[tool.mlwheel]\nsdist-include = {json.dumps(include)}"
    bazel.write_files(root, {"pyproject.toml": pyproject} | files)
    listing = Listing(root.resolve())
    listing.fill()
    return listing.files.keys() - {"pyproject.toml"}


@pytest.fixture
def root(tmp_path):
    return tmp_path / "mono/project"


def test_a_file_that_bazel_reads_stays_out_if_its_folder_is_ignored(root):
    files = {".bazelrc": "import %workspace%/private/a.rc", "private/a.rc": ""}
    assert listed(root, files | {".gitignore": "private/"}) == {".bazelrc"}


@pytest.mark.parametrize("rules", ["../.gitignore", "../.git/info/exclude"])
def test_the_repository_around_a_new_project_decides(root, rules):
    root.mkdir(parents=True)
    run("git", "init", cwd=root.parent)
    files = {rules: "credentials.json", "gen/credentials.json": "", "gen/a.h": ""}
    assert listed(root, files, ["gen"]) == {"gen/a.h"}


@pytest.mark.parametrize("folder", ["sub", "sub/gen"])
def test_a_nested_repository_s_rules_hold_in_an_included_folder(root, folder):
    bazel.write_files(root, {"README": ""})
    bazel.commit(root)
    files = {"sub/.gitignore": "*.pem", "sub/gen/key.pem": "", "sub/gen/a.h": ""}
    bazel.write_files(root, files)
    run("git", "init", cwd=root / "sub")
    assert listed(root, {}, [folder]) == {"README", "sub/gen/a.h"}


@pytest.mark.parametrize("glob", ["data", "data/*", "data/**", "data/**/*"])
def test_a_bare_wildcard_gives_what_its_folder_does(root, glob):
    names = ["a.txt", "credentials.json", "secrets/key", "venv/pyvenv.cfg", "__pycache__/a.pyc"]
    files = {f"data/{name}": "" for name in names} | {".gitignore": "secrets/\n*.json"}
    assert listed(root, files, [glob]) == {"data/a.txt"}


def test_a_glob_that_python_refuses_is_named(root):
    with pytest.raises(HostError, match="between slashes"):
        listed(root, {"gen/a.h": ""}, ["gen/**.h"])


def test_without_git_the_user_names_a_local_module_s_files(root):
    files = {"m/MODULE.bazel": "", "m/notes.txt": ""}
    files["MODULE.bazel"] = 'local_path_override(module_name = "m", path = "m")'
    with pytest.raises(HostError, match="git tracks no file of the module in m"):
        listed(root, files)
    assert listed(root, files, ["m"]) == files.keys()


def test_an_sdist_that_was_put_in_git_takes_its_settings_again(root):
    bazel.write_files(root, {".mlwheel-sources.json": "[]", ".gitignore": "gen"})
    bazel.commit(root)
    assert "gen/a.h" in listed(root, {"gen/a.h": ""}, ["gen"])
