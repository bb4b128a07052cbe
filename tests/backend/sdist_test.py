"""What the sdist of a small project holds."""

import email
import shutil
import tarfile
import tomllib

import pytest

from tests.backend.frontends import PYPROJECT, members, unpacked
from tests.backend.project import FILES, changed, started
from tests.support import bazel, wheels
from tests.support.process import run


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    with started(tmp_path_factory.mktemp("project")) as frontends:
        yield frontends


def test_an_sdist_keeps_modes_names_licences_and_a_version_from_define(tools, tmp_path):
    sdist = shutil.copy(tools.workspace.build("//:sdist", "--define=V=4.5"), tmp_path)
    own = [name for name in members(sdist) if not name.startswith("bundled_modules/")]
    added = [
        ".bazelignore",
        ".mlwheel-sources.json",
        "LICENSE",
        "MODULE.bazel",
        "PKG-INFO",
        "libbad.so",
    ]
    assert own == sorted([*FILES, *added])
    with tarfile.open(sdist) as archive:
        modes = [archive.getmember(f"acme-4.5/tools/{n}").mode for n in ("make.sh", "BUILD")]
    assert modes == [0o755, 0o644]

    project = unpacked(sdist, tmp_path / "empty")
    bazel.write_files(project, {"credentials.json": "", "acme/notes.txt": ""})
    tools.hook("build_sdist", tmp_path / "again", cwd=project)
    assert members(tmp_path / "again/acme-4.5.tar.gz") == members(sdist)


@pytest.mark.parametrize(
    "name",
    ["acme/version.py", "acme/BUILD", "tools/inner.bzl", "tools/make.sh", "tools/more.bazelrc"],
)
def test_a_needed_file_that_the_sdist_lacks_is_an_error(tools, name):
    with changed(tools, {"pyproject.toml": f'{PYPROJECT}sdist-exclude = ["{name}"]'}):
        assert f"error: the build needs {name}" in tools.refusal("build_sdist")


def test_an_untracked_file_is_an_error_until_it_is_added_or_included(tools):
    with changed(tools, {"acme/new.py": ""}):
        assert "the build needs acme/new.py, which" in tools.workspace.error("//:sdist")
        run("git", "add", "acme/new.py", cwd=tools.workspace.folder)
        assert "acme/new.py" in members(tools.workspace.build("//:sdist"))
    table = f'{PYPROJECT}sdist-include = ["acme"]\nsdist-exclude = ["./docs/", "**/*.so"]'
    with changed(tools, {"acme/new.py": "", "pyproject.toml": table}):
        names = members(tools.workspace.build("//:sdist"))
    assert "acme/new.py" in names
    assert not [name for name in names if name.startswith("docs/") or name.endswith(".so")]


def test_git_decides_beside_a_pkg_info_and_about_archives(tools):
    files = dict.fromkeys(["PKG-INFO", ".env", "data/acme-0.1.tar.gz"], "")
    with changed(tools, files):
        run("git", "add", "PKG-INFO", "data", cwd=tools.workspace.folder)
        found = members(tools.workspace.build("//:sdist"))
    assert found.keys() & files.keys() == {"PKG-INFO", "data/acme-0.1.tar.gz"}


def test_a_module_from_outside_the_project_is_an_error(tools, tmp_path):
    bazel.write_files(tmp_path, {"MODULE.bazel": 'module(name = "mine")'})
    module = (tools.workspace.folder / "MODULE.bazel").read_text() + 'bazel_dep(name = "mine")\n'
    module += f'local_path_override(module_name = "mine", path = "{tmp_path}")'
    with changed(tools, {"MODULE.bazel": module}):
        assert f"takes mine from {tmp_path}, which is outside" in tools.refusal("build_sdist")


@pytest.mark.parametrize("is_initialised", [False, True])
def test_without_git_s_list_an_sdist_has_what_the_build_reads(tools, tmp_path, is_initialised):
    project = tools.workspace.folder
    tracked = members(tools.workspace.build("//:sdist"))
    secrets = ["credentials.json", "tools/user.bazelrc", ".bazelrc.user"]
    files = dict.fromkeys([*secrets, ".env", "notes.txt", "venv/pyvenv.cfg"], "")
    with changed(tools, files | {".gitignore": "\n".join(["bazel-*", "local.py", *secrets])}):
        (project / ".git").rename(tmp_path / "git")
        try:
            if is_initialised:
                run("git", "init", cwd=project)
            sdist = shutil.copy(tools.workspace.build("//:sdist"), tmp_path)
            tools.workspace.write({"acme/local.py": ""})
            assert "the build needs acme/local.py, which" in tools.workspace.error("//:sdist")
        finally:
            shutil.rmtree(project / ".git", ignore_errors=True)
            (tmp_path / "git").rename(project / ".git")
            (project / "acme/local.py").unlink(missing_ok=True)
    unread = {".gitignore", "docs/café: notes.txt", "ext.cc", "kernel.cu", "libbad.so"}
    assert members(sdist).keys() == tracked.keys() - unread


def test_an_included_folder_brings_nothing_that_is_hidden_or_ignored_by_itself(tools):
    names = ["gen/a.h", "gen/deep/b.h", "gen/.env", "gen/deep/key.pem", "made/c.pem", "made/.pem"]
    table = f'{PYPROJECT}sdist-include = ["gen", "made/*pem"]'
    files = dict.fromkeys(names, "") | {
        ".gitignore": "bazel-*\n/gen/\n*.pem",
        "pyproject.toml": table,
    }
    with changed(tools, files):
        found = members(tools.workspace.build("//:sdist"))
    assert sorted(found.keys() & names) == ["gen/a.h", "gen/deep/b.h", "made/c.pem"]


@pytest.mark.parametrize("target", ["../../secret/key", "../../secret", "{}/key", "../.env", ".."])
def test_a_symlink_may_lead_only_to_a_file_of_the_archive(tools, target):
    project = tools.workspace.folder
    bazel.write_files(project.parent, {"secret/key": "private"})
    with changed(tools, {".env": "private"}):
        (project / "docs/link").symlink_to(target.format(project.parent / "secret"))
        run("git", "add", "docs", cwd=project)
        assert "error: docs/link is a symlink to" in tools.workspace.error("//:sdist")


def test_a_symlink_to_the_archive_s_own_files_becomes_a_copy(tools):
    project = tools.workspace.folder
    with changed(tools, {"tools/untracked.txt": ""}):
        (project / "docs/licence").symlink_to("../tools/LICENSE")
        (project / "docs/tools").symlink_to("../tools")
        (project / ".bazelignore").write_text("docs")
        run("git", "add", "docs", cwd=project)
        found = members(tools.workspace.build("//:sdist"))
    assert found["docs/licence"] == found["docs/tools/LICENSE"] == b"Do as you like."
    assert "docs/tools/untracked.txt" not in found


@pytest.mark.parametrize(
    ("target", "fields"),
    [
        ("//:sdist", None),
        ("//:chosen_sdist", ["Requires-Dist", "Summary"]),
        ("//:cuda_sdist", ["Requires-Dist"]),
    ],
)
def test_what_another_build_can_change_is_dynamic(tools, target, fields):
    flags = "--@rules_ml_wheel//rules/settings:cuda_version=none", "--norun_validations"
    sdist = tools.workspace.build(target, *flags)
    assert email.message_from_bytes(members(sdist)["PKG-INFO"]).get_all("Dynamic") == fields


def test_an_sdist_with_the_rules_in_it_asks_no_index_for_the_backend(tools, tmp_path):
    sdist = shutil.copy(tools.workspace.build("//:sdist"), tmp_path)
    found = members(sdist)
    assert not [name for name in found if "wheelmaker" in name or "/offline/" in name]
    requires = tomllib.loads(found["pyproject.toml"].decode())["build-system"]["requires"]
    assert "mlwheel" not in " ".join(requires)
    environment = wheels.Environment(tmp_path / "venv")
    tools.pip(environment, "install", sdist)
    assert environment.evaluate("import acme.made", "acme.made.MADE") == 1
