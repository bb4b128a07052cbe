"""The backend and `ml_sdist` on a small project: settings, mistakes, and what an sdist holds."""

import email
import shutil
import tarfile
from contextlib import contextmanager

import pytest

from tests.backend.frontends import PYPROJECT, Frontends, members, unpacked
from tests.e2e import stand_in
from tests.support import bazel, binaries, wheels
from tests.support.process import run

FILES = {
    "BUILD.bazel": """
        load("@rules_ml_wheel//rules:defs.bzl", "ml_extension", "ml_sdist", "ml_wheel")
        load("@rules_ml_wheel//rules:defs.bzl", "ml_wheel_matrix", "ml_wheel_repair")
        load("@rules_ml_wheel//rules:defs.bzl", "torch_extension")
        load("//tools:names.bzl", "NAME")

        ml_wheel(
            name = "wheel", distribution = NAME, version = "$(V)", deps = ["//acme"],
            license_files = ["//tools:LICENSE"],
            stamp_files = ["acme/version.py"], stamp_patterns = {"unknown": "{version}"},
        )
        ml_sdist(name = "sdist", wheel = ":wheel")
        alias(name = "alias", actual = ":wheel")
        ml_wheel_repair(name = "repaired", wheel = ":wheel", build_tag = "7")
        ml_wheel(name = "other", distribution = "Other.Name", version = "1", deps = ["//acme"])
        ml_wheel(
            name = "faulty", distribution = NAME, version = "1", deps = ["//acme", "libbad.so"],
            audit = False,
        )
        ml_extension(name = "empty", srcs = ["ext.cc"])
        ml_wheel(name = "native", distribution = NAME, version = "1", deps = [":empty"])
        ml_wheel_matrix(name = "matrix", wheel = ":native", pythons = ["3.11", "3.12"])
        torch_extension(name = "ext", srcs = ["ext.cc"])
        ml_wheel(name = "torch", distribution = NAME, version = "1", deps = [":ext"])
        ml_sdist(name = "torch_sdist", wheel = ":torch")
    """,
    "acme/BUILD": """
        genrule(name = "made", outs = ["made.py"], tools = ["//tools:make.sh"],
                cmd = "$(location //tools:make.sh) > $@")
        filegroup(name = "acme", srcs = glob(["*.py"]) + ["made.py"],
                  visibility = ["//visibility:public"])
    """,
    "acme/__init__.py": "",
    "acme/version.py": "VERSION = 'unknown'",
    "docs/café: notes.txt": "",
    "ext.cc": stand_in.SOURCE,
    "tools/BUILD": 'exports_files(["LICENSE", "make.sh"])',
    "tools/LICENSE": "Do as you like.",
    "tools/inner.bzl": 'INNER = "acme"',
    "tools/make.sh": "#!/bin/sh\necho MADE = 1",
    "tools/names.bzl": 'load(":inner.bzl", "INNER")\nNAME = INNER',
    "tools/more.bazelrc": "build --define=V=1",
    ".bazelrc": "import %workspace%/tools/more.bazelrc",
    ".gitignore": "bazel-*",
    "pyproject.toml": PYPROJECT,
}


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    checkout = bazel.copy_checkout(root / "checkout")
    with bazel.workspace(root / "my project", checkout) as workspace:
        module = bazel.consumer_module(checkout) + stand_in.EXTENSION
        workspace.write(FILES | {"MODULE.bazel": module})
        (workspace.folder / "tools/make.sh").chmod(0o755)
        missing = binaries.library(root / "libmissing.so")
        binaries.library(workspace.folder / "libbad.so", "", "-Wl,--no-as-needed", missing)
        bazel.commit(workspace.folder)
        yield Frontends(workspace, root / "scratch")


@contextmanager
def changed(tools, files):
    tools.workspace.write(files)
    try:
        yield
    finally:
        run("git", "reset", "--hard", cwd=tools.workspace.folder)
        run("git", "clean", "-fd", cwd=tools.workspace.folder)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "//acme"}, "//acme gives no wheel. Set `target` to one `ml_wheel`"),
        ({"target": "//:matrix"}, "//:matrix gives 2 wheels. Set `target` to one `ml_wheel`"),
        ({"target": "//:other"}, "//:other is the wheel of Other.Name, and [project] names acme"),
        ({"target": "//:absent"}, "`bazel build //:absent` failed with status 1; see above"),
        ({"target": ["//:a", "//:b"]}, "`target` is ['//:a', '//:b']. Give one string"),
        ({"bazel": "/absent"}, "Bazel is set to /absent, which is not an executable"),
        ({"bazel_args": "'"}, """`bazel-args` is "'". Give options, quoted as for a shell"""),
        ({"torch": "yes"}, "`torch` is 'yes'. Use one of: installed, pinned"),
    ],
)
def test_a_wrong_setting_gets_one_line(tools, settings, message):
    assert tools.refusal("build_wheel", settings).splitlines()[-1] == f"error: {message}"


@pytest.mark.parametrize(
    ("text", "start"),
    [
        (PYPROJECT.partition("[tool")[0], "pyproject.toml names no wheel. Add [tool.ml"),
        (
            PYPROJECT.replace("[tool.mlwheel]", "[[tool.mlwheel]]"),
            "`mlwheel` in pyproject.toml must",
        ),
        (f"{PYPROJECT}bazel = C:", "pyproject.toml is not valid TOML"),
        (f"{PYPROJECT}bazel_args = []", "[tool.mlwheel] has `bazel_args`. Its keys are: target,"),
    ],
)
def test_a_wrong_table_gets_one_line(tools, text, start):
    with changed(tools, {"pyproject.toml": text}):
        (line,) = tools.refusal("build_wheel").splitlines()
    assert line.startswith(f"error: {start}")


def test_dependencies_that_the_wheel_would_lose_are_an_error(tools):
    text = PYPROJECT.replace("dynamic =", 'dependencies = ["numpy"]\ndynamic =')
    with changed(tools, {"pyproject.toml": text}):
        assert "has `dependencies`, and //:wheel would lose that" in tools.refusal("build_wheel")


def test_a_failed_audit_fails_the_install_and_pip_shows_why(tools, tmp_path):
    environment = wheels.Environment(tmp_path / "venv")
    result = tools.pip(environment, "install", ".", "-Ctarget=//:faulty", check=False)
    assert result.returncode
    assert "libmissing.so" in result.stdout + result.stderr
    assert not list(environment.site_packages.glob("acme*"))


def test_the_options_override_the_table_and_the_setting_comes_before_path(tools, tmp_path):
    own = tmp_path / "own"
    own.write_text(f'#!/bin/sh\ntouch {tmp_path}/used\nexec {tools.bazel} "$@"')
    own.chmod(0o755)
    table = f'{PYPROJECT}bazel = "/absent"\nbazel-args = ["--define=V=2"]\n'
    with changed(tools, {"pyproject.toml": table}):
        tools.hook("build_wheel", tmp_path, {"bazel": str(own), "target": "//:alias"})
        tools.hook("build_wheel", tmp_path, {"bazel": str(own), "bazel-args": "--define V=3"})
    assert sorted(path.name[:6] for path in tmp_path.glob("*.whl")) == ["acme-2", "acme-3"]
    assert (tmp_path / "used").exists()


def test_a_repaired_wheel_installs_and_has_no_editable_tree(tools, tmp_path):
    tools.hook("prepare_metadata_for_build_wheel", tmp_path, {"target": "//:repaired"})
    assert "Build: 7" in (tmp_path / "acme-1.dist-info/WHEEL").read_text()
    message = tools.refusal("build_editable", {"target": "//:repaired"})
    assert message.endswith("//:repaired gives no editable. Set `target` to an `ml_wheel`\n")


def test_an_editable_tree_links_sources_and_copies_what_the_build_made(tools, tmp_path):
    tools.hook("build_editable", tmp_path)
    package = tools.workspace.folder / ".mlwheel/cp311/acme"
    linked = {path.name: path.is_symlink() for path in package.iterdir()}
    assert linked == {"__init__.py": True, "made.py": False, "version.py": False}
    assert (package / "version.py").read_text() == "VERSION = '1'"
    tools.workspace.bazel("run", "//:wheel.editable", "--", package.parent)
    assert not (package / "__init__.py").is_symlink()
    assert (tools.workspace.folder / "acme/__init__.py").exists()


def test_without_isolation_it_builds_for_the_installed_torch_alone(tools, tmp_path):
    environment = wheels.Environment(tmp_path / "venv")
    files = stand_in.stand_in(tmp_path / "torch", "1.7.2", 1)
    torch = wheels.make_wheel(tmp_path, "torch", "1.7.2", files, tag=stand_in.TAG)
    tools.pip(environment, "install", "mlwheel", torch)
    others = "-Cbazel-args=--@rules_ml_wheel//rules/settings:torch_abis=1.5.0"
    options = "--no-build-isolation", "-v", "-Ctarget=//:torch", others
    result = tools.pip(environment, "install", ".", *options)
    assert "requires torch, which uv will not install" in result.stdout + result.stderr
    assert environment.evaluate("import ext", "ext.library") == "1.7.2"
    assert [path.name for path in environment.site_packages.glob("ext*.so")] == ["ext_1_7_2.so"]

    sdist = tools.workspace.build("//:torch_sdist", f"--repo_env=TORCH_SOURCE={tmp_path}/torch")
    assert email.message_from_bytes(members(sdist)["PKG-INFO"])["Dynamic"] == "Requires-Dist"

    pinned = ["--no-build-isolation", ".", "-Ctarget=//:torch", "-Ctorch=pinned"]
    result = tools.pip(environment, "install", *pinned, check=False)
    assert "No torch release is declared" in result.stdout + result.stderr


def test_an_sdist_keeps_modes_names_licences_and_a_version_from_define(tools, tmp_path):
    sdist = shutil.copy(tools.workspace.build("//:sdist", "--define=V=4.5"), tmp_path)
    own = [name for name in members(sdist) if not name.startswith("bundled_modules/")]
    added = [".bazelignore", "LICENSE", "MODULE.bazel", "PKG-INFO", "libbad.so"]
    assert own == sorted([*FILES, *added])
    with tarfile.open(sdist) as archive:
        modes = [archive.getmember(f"acme-4.5/tools/{n}").mode for n in ("make.sh", "BUILD")]
    assert modes == [0o755, 0o644]

    project = unpacked(sdist, tmp_path / "empty")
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


def test_without_git_an_sdist_has_all_but_the_by_products(tools, tmp_path):
    project = tools.workspace.folder
    tracked = members(tools.workspace.build("//:sdist"))
    litter = [".env", "dist/x", "out/acme-1.tar.gz", "venv/pyvenv.cfg", "acme/__pycache__/x.pyc"]
    with changed(tools, dict.fromkeys([*litter, "output_base/DO_NOT_BUILD_HERE"], "")):
        (project / ".git").rename(tmp_path / "git")
        try:
            found = members(tools.workspace.build("//:sdist"))
        finally:
            (tmp_path / "git").rename(project / ".git")
    assert found.keys() == tracked.keys() - {".gitignore"}
