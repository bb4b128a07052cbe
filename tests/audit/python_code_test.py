"""What the wheel's Python code decides, and what a file's name does. Python is the judge."""

import shutil
import sys

import pytest

from tests.audit.auditing import PYTHON, Tree, only, passes
from tests.support import bazel
from tests.support.process import run

MODULE = """
void* PyModuleDef_Init(void*);
int k(void);
static struct { long head[5]; const char* name; void* rest[8]; } definition = {{1}, "m"};
void* PyInit_%s(void) { %s; return PyModuleDef_Init(&definition); }
"""
HERE = "import ctypes, os, sys\nhere = os.path.dirname(__file__)\n"


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


def imports(tree, module):
    return not run(
        sys.executable, "-Bc", f"import {module}", cwd=tree.root, env={}, check=False
    ).returncode


@pytest.mark.parametrize(
    ("code", "works"),
    [
        ("# never call CDLL(x, RTLD_GLOBAL)", False),
        ('"""ctypes.CDLL(x, ctypes.RTLD_GLOBAL) would be wrong."""', False),
        ('HELP = "CDLL(x, RTLD_LAZY)"', False),
        ('ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)', False),
        ('ctypes.CDLL(here + "/libother.so", ctypes.RTLD_GLOBAL)', False),
        ('ctypes.CDLL(here + "/libk.so"); flag = ctypes.RTLD_GLOBAL', False),
        ("sys.setdlopenflags(sys.getdlopenflags() & ~os.RTLD_GLOBAL)", False),
        ('mode = os.RTLD_NOW; mode |= os.RTLD_GLOBAL; ctypes.CDLL(here + "/libk.so", mode)', True),
        ('ctypes.CDLL(mode=getattr(os, "RTLD_GLOBAL", 0), name=here + "/libk.so")', True),
        ('from ctypes import RTLD_GLOBAL as G; ctypes.CDLL(here + "/libk.so", G)', True),
        ('def first(p, mode=os.RTLD_GLOBAL): ctypes.CDLL(p, mode)\nfirst(here + "/libk.so")', True),
        ('ctypes.CDLL(os.path.join(here, "libk.so"), mode=ctypes.RTLD_GLOBAL)', True),
        (
            "from ctypes import CDLL as load\nflags = os.RTLD_NOW | os.RTLD_GLOBAL\n"
            'def first(name): load(f"{here}/{name}", flags)\nfirst("libk.so")',
            True,
        ),
    ],
)
def test_only_a_call_that_may_supply_a_symbol_lowers_the_error(tree, code, works):
    tree.library("p/m.so", MODULE % ("m", "k()"))
    tree.library("p/libk.so", "int k(void) { return 1; }")
    tree.library("p/libother.so")
    bazel.write_files(tree.root, {"p/__init__.py": HERE + code})
    assert imports(tree, "p.m") == works
    assert "it uses k," in only(tree.audit(), "undefined-symbols", "warning" if works else "error")


def test_a_mention_does_not_make_a_broken_extension_a_library(tree):
    tree.library("p/m.abi3.so")
    bazel.write_files(
        tree.root, {"p/__init__.py": HERE + 'NAME = "m.abi3.so"\nctypes.CDLL("libm.so.6")'}
    )
    assert not imports(tree, "p.m")
    assert "does not export PyInit_m" in only(tree.audit(), "exports")


def test_a_module_under_another_s_name(tree):
    tree.library("p/_other.so", MODULE % ("_m", ""))
    code = 'HINT = "try an_other path"\ndef load(path): return ctypes.CDLL(path)'
    bazel.write_files(tree.root, {"p/__init__.py": HERE + code})
    assert not imports(tree, "p._other")
    assert "does not export PyInit__other, so Python" in only(tree.audit(), "exports")
    loader = """
        import importlib.util, os
        path = os.path.join(os.path.dirname(__file__), "_other.so")
        importlib.util.module_from_spec(importlib.util.spec_from_file_location("_m", path))
    """
    bazel.write_files(tree.root, {"p/__init__.py": loader})
    assert imports(tree, "p")
    assert passes(tree.audit())


def test_a_spare_copy_of_a_module_is_only_a_warning(tree):
    shutil.copy(tree.library("p/_m.so", MODULE % ("_m", "")), tree.root / "p/lib_7.so")
    assert imports(tree, "p._m")
    assert "does not export PyInit_lib_7" in only(tree.audit(), "exports", "warning")


@pytest.mark.parametrize(
    ("suffixes", "tags", "severity"),
    [
        ([".so"], "cp313-none", "error"),
        ([".cpython-313-x86_64-linux-gnu.so"], "cp313-none", "error"),
        ([".abi3.so"], "py3-none", "warning"),
        ([".so"], f"{PYTHON}-none", None),
        ([f".cpython-313{t}-x86_64-linux-gnu.so" for t in ("", "t")], "cp313-none", None),
    ],
)
def test_a_tag_that_a_free_threaded_python_takes_too(tree, suffixes, tags, severity):
    for suffix in suffixes:
        tree.library(f"p/m{suffix}", MODULE % ("m", ""))
    found = tree.audit(tag=f"{tags}-linux_x86_64")
    if severity:
        assert "is free-threaded installs a wheel" in only(found, "python-abi", severity)
    else:
        assert passes(found)
