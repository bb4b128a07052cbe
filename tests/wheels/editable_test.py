"""The tree that `.editable` writes."""

import shutil
import sys

import pytest

from tests.support import binaries, runfiles, wheels
from tests.support.command import program
from tests.support.process import run


def write(wheel, folder, **options):
    return program("editable", [wheel], folder, **options)


def listing(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*"))
    return sorted(str(path) for path in paths if path.parts[0] != ".ml_wheel")


@pytest.mark.parametrize("install", ["install", "install_with_uv"])
def test_an_extension_loads_from_the_tree_and_an_edit_shows(tmp_path, install):
    tree = tmp_path / "my tree"
    write(runfiles.file("demo"), tree)
    environment = getattr(wheels.Environment(tmp_path / "venv"), install)("--editable", tree)
    with (tree / "demo/__init__.py").open("a") as file:
        file.write("EDITED = True\n")
    results = "[demo.gcd(12, 18), demo.EDITED, m.version('demo')]"
    assert environment.evaluate("import demo, importlib.metadata as m", results) == [6, True, "1.0"]
    environment.pip("uninstall", "--yes", "demo")
    assert environment.run("import demo", check=False).returncode


def test_scripts_and_data_install(tmp_path):
    write(runfiles.file("described"), tmp_path / "tree")
    wheels.Environment(tmp_path / "venv").install("--no-deps", "--editable", tmp_path / "tree")
    assert run(tmp_path / "venv/bin/foo", env={}).stdout == "main\n"
    assert run(tmp_path / "venv/bin/launcher").stdout == "launched\n"


def test_a_library_still_finds_its_sibling_package(tmp_path):
    environment = wheels.Environment(tmp_path / "venv")
    sibling = binaries.library(environment.site_packages / "nvidia/x/lib/libx.so.1")
    source = "int answer(void); int twice(void) { return 2 * answer(); }"
    user = binaries.library(
        tmp_path / "liba.so", source, sibling, "-Wl,-rpath,$ORIGIN/../nvidia/x/lib"
    )
    write(wheels.make_wheel(tmp_path, "p", "1", {"p/liba.so": user}), tmp_path / "tree")
    environment.install("--editable", tmp_path / "tree")
    assert binaries.load(tmp_path / "tree/p/liba.so", "twice") == "84"


def test_a_second_run_removes_its_own_stale_files_and_nothing_else(tmp_path):
    tree, names = tmp_path / "tree", ["p/a.py", "p/gone/b.py", "p/shared/c.py", "p/edited.py"]
    write(wheels.make_wheel(tmp_path, "p", "1", dict.fromkeys(names, "")), tree)
    run(sys.executable, "-m", "compileall", tree / "p/gone")
    for name in ("notes.txt", "p/shared/mine.py", "p/edited.py", "p/a.py"):
        (tree / name).write_text("mine")
    result = write(wheels.make_wheel(tmp_path, "p", "2", {"p/a.py": "new"}), tree)
    kept = ["notes.txt", "p", "p/a.py", "p/shared", "p/shared/mine.py", "pyproject.toml"]
    assert listing(tree) == kept
    assert (tree / "p/a.py").read_text() == "new"
    assert [path.name for path in tree.glob(".ml_wheel/wheel/*")] == ["p-2.dist-info"]
    for name in ("p/a.py", "p/edited.py"):
        assert f"{name} was edited here" in result.stdout
        assert (tree / ".ml_wheel/edited/1" / name).read_text() == "mine"


@pytest.mark.parametrize("name", ["pyproject.toml", "p", "p/a.py", "p/a.py/inner"])
def test_a_file_of_somebody_else_stops_it_before_any_change(tmp_path, name):
    tree = tmp_path / "tree"
    (tree / name).parent.mkdir(parents=True)
    (tree / name).write_text("mine")
    before = listing(tree)
    result = write(wheels.make_wheel(tmp_path, "p", "1", {"p/a.py": "mine"}), tree, check=False)
    assert result.returncode == 1
    assert result.stderr.startswith(f"error: {tree / name}: this command did not write it")
    assert (listing(tree), (tree / name).read_text()) == (before, "mine")


def test_uv_s_isolated_install_finds_the_sibling_too_and_a_deleted_tree_is_harmless(tmp_path):
    environment = wheels.Environment(tmp_path / "venv")
    sibling = binaries.library(environment.site_packages / "nvidia/x/lib/libx.so.1")
    source = "int answer(void); int twice(void) { return 2 * answer(); }"
    user = binaries.library(
        tmp_path / "a.so", source, sibling, "-Wl,-rpath,$ORIGIN/../nvidia/x/lib"
    )
    tree = tmp_path / "tree"
    write(wheels.make_wheel(tmp_path, "p", "1", {"p/a.so": user}), tree)
    environment.install_with_uv("--editable", tree)
    assert environment.evaluate("import ctypes", f"ctypes.CDLL('{tree}/p/a.so').twice()") == 84
    shutil.rmtree(tree)
    assert environment.run("pass").stderr == ""


def test_python_starts_in_any_locale_if_the_tree_s_folder_has_an_accent(tmp_path):
    wheel = wheels.make_wheel(tmp_path, "demo", "1", {"demo.py": "VALUE = 1"})
    program("editable", [wheel], tmp_path / "café")
    environment = wheels.Environment(tmp_path / "venv").install("-e", tmp_path / "café")
    for variables in ({}, {"PYTHONUTF8": "0"}):
        code, variables = "import demo; print(demo.VALUE)", variables | {"LC_ALL": "C"}
        assert run(environment.python, "-c", code, env=variables).stdout == "1\n"
