"""Windows' own CPython installs and imports what a repair wrote, and runs the command itself."""

import random
import sys
import tomllib
import zipfile

import pefile
import pytest

from tests.audit.auditing import only, passes, report
from tests.support import bazel, wheels
from tests.support.command import mlwheel, rewritten
from tests.support.process import run
from tests.systems import wine as wines
from tests.systems.making import MACOS, TWICE, WINDOWS, Tree, imported, module, tool

VALUE = "-c", "import demo; print(demo.value)"


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    with wines.started(tmp_path_factory.mktemp("wine")) as started:
        yield started


@pytest.fixture
def tree(tmp_path):
    made = Tree(tmp_path)
    made.dll("../outside/twice.dll", TWICE, {"answer.dll": "answer"})
    made.dll("../outside/answer.dll")
    return made


def package(tree):
    tree.write("demo/__init__.py", '"""Doc."""\nfrom demo.inner._core import value\n')
    return tree.pyd("demo/inner/_core.pyd", "twice.dll", function="twice")


def single_module(tree):
    tree.pyd("demo.cp311-win_amd64.pyd", "twice.dll", function="twice")


def own_dll_in_another_folder(tree):
    package(tree)
    (tree.root / "demo/lib").mkdir()
    (tree.folder / "outside/answer.dll").rename(tree.root / "demo/lib/answer.dll")


def through_another_package(tree):
    package(tree)
    tree.write("other/__init__.py")
    (tree.folder / "outside/twice.dll").rename(tree.root / "other/twice.dll")


def without_padding(tree):
    """As if every section were full, so the name needs a section of its own."""
    path = package(tree)
    content = bytearray(path.read_bytes())
    for section in pefile.PE(data=bytes(content)).sections:
        at = section.get_file_offset()
        content[at + 8 : at + 12] = content[at + 16 : at + 20]
    path.write_bytes(content)


def forwarding(tree):
    package(tree)
    tree.dll("../outside/twice.dll", "", (), "/export:twice=back.twice")
    tree.dll("../outside/back.dll", TWICE, {"answer.dll": "answer"})


def compiled_initialiser(tree):
    tree.write("demo/__init__.py", "raise SystemExit")
    tree.pyd("demo/__init__.cp311-win_amd64.pyd", "twice.dll", function="twice", module_name="demo")


def with_another_folder_added(tree):
    own_dll_in_another_folder(tree)
    code = "import os\nos.add_dll_directory(os.path.join(os.environ['SystemRoot'], 'system32'))\n"
    tree.write("demo/__init__.py", f"{code}from demo.inner._core import value\n")


def with_load_flags(tree):
    package(tree)
    tree.pyd("demo/inner/_core.pyd", "twice.dll", function="twice", load_flags=0x800)


@pytest.mark.parametrize(
    "make",
    [
        *(package, single_module, own_dll_in_another_folder, through_another_package),
        *(without_padding, forwarding, compiled_initialiser, with_another_folder_added),
        with_load_flags,
    ],
)
def test_it_imports_after_the_repair_and_not_before(wine, tree, tmp_path, make):
    make(tree)
    before = tree.wheel(WINDOWS)
    assert "it needs twice.dll" in report(before)["findings"][0]["message"]
    failed = wine.python(*VALUE, site=wine.install(tmp_path / "before", before), check=False)
    assert "ImportError: DLL load failed" in failed.stderr

    after = rewritten(
        "repair", before, tmp_path / "out", "--bundle", "--library-path", tmp_path / "outside"
    )
    assert passes(report(after))
    site = wine.install(tmp_path / "after", after)
    assert wine.python(*VALUE, site=site).stdout.strip() == "84"
    sections = tool("llvm-objdump", "--section-headers", next(site.rglob("*.pyd")))
    assert (".mlwheel" in sections) == (make is without_padding)


def test_a_delay_loaded_dll_is_found_as_the_helper_would_ask_for_it(wine, tree, tmp_path):
    tree.write("demo/__init__.py")
    source = module() + "void *__delayLoadHelper2(void) { return 0; }"
    imports = {"python3.dll": "PyModule_Create2 PyModule_AddIntConstant", "answer.dll": "answer"}
    tree.dll("demo/_core.pyd", source, imports, "/delayload:answer.dll")
    options = "--bundle", "--library-path", tmp_path / "outside"
    site = wine.install(
        tmp_path / "site", rewritten("repair", tree.wheel(WINDOWS), tmp_path / "out", *options)
    )
    name = imported(site / "demo/_core.pyd")[-1]
    code = f"import ctypes, demo; print(ctypes.windll.kernel32.LoadLibraryW('{name}') != 0)"
    assert wine.python("-c", code, site=site).stdout.strip() == "True"


def test_microsoft_s_signature_is_checked_kept_and_dropped_only_with_a_warning(
    wine, tree, tmp_path
):
    signed = wines.PYTHON.with_name("msvcp140.dll").read_bytes()
    tree.write("demo/__init__.py")
    tree.write("demo/msvcp140.dll", signed)
    assert passes(tree.audit(tag=WINDOWS))

    edit = "--replace-needed=vcruntime140.dll=renamed.dll"
    printed = mlwheel("repair", tree.wheel(WINDOWS), "-o", tmp_path / "out", edit).stdout
    assert printed.startswith("warning: demo/msvcp140.dll has its maker's signature")
    (edited,) = (tmp_path / "out").iterdir()
    assert "renamed.dll" in imported(wheels.unpack(edited, tmp_path / "site") / "demo/msvcp140.dll")
    assert passes(report(edited, "--provided=renamed.dll"))

    tree.write("demo/msvcp140.dll", signed.replace(b"DOS mode", b"DOS MODE"))
    assert "changed after it was signed" in only(tree.audit(tag=WINDOWS), "signature")


def test_the_command_runs_on_windows_and_writes_the_same_files(wine, tree, tmp_path):
    checkout = bazel.copy_checkout(tmp_path / "checkout")
    needs = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["dependencies"]
    options = ["--platform=win_amd64", "--only-binary=:all:", "--target", checkout / "tools"]
    run(sys.executable, "-B", wheels.TOOLS / "pip", "install", *options, *needs)

    package(tree)
    tree.write("demo/large", random.Random(1).randbytes(3 << 20))
    mac = Tree(tmp_path / "mac")
    mac.folder.mkdir()
    mac.dylib("demo/_core.so", module(), mac.dylib("../../outside/libanswer.dylib"))
    for number, wheel in enumerate([tree.wheel(WINDOWS), mac.wheel(MACOS)]):
        here = rewritten(
            "repair",
            wheel,
            tmp_path / f"here{number}",
            "--bundle",
            "--library-path",
            tmp_path / "outside",
        )
        there = tmp_path / f"there{number}" / here.name
        given, folder, outside, written = map(
            wines.windows_path, (wheel, there.parent, tmp_path / "outside", there)
        )
        for arguments in (
            ["repair", given, "-o", folder, "--bundle", "--library-path", outside],
            ["audit", written],
            ["diff", given, written],
        ):
            wine.python("-m", "mlwheel", *arguments, site=checkout / "tools")
        with zipfile.ZipFile(here) as one, zipfile.ZipFile(there) as other:
            assert {n: one.read(n) for n in one.namelist()} == {
                n: other.read(n) for n in other.namelist()
            }
