"""Files that a linker makes without complaint, and that may not load. The loader is the judge."""

import sys

import pytest

from mlwheel.systems.linux import symbols
from tests.audit.auditing import PYTHON, Tree, only, passes, report
from tests.support import binaries, wheels
from tests.support.command import rewritten
from tests.support.process import run

ORIGIN = "-Wl,-rpath,$ORIGIN"
CXX = {"compiler": "g++", "language": "c++"}
CALLER = "int k(void); int answer(void) { return k(); }"
CALLEE = "int k(void) { return 42; }"
STATIC_TLS = '__attribute__((tls_model("initial-exec"))) %s'


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


def loads(path):
    return binaries.load(path, check=False) == "42"


def versioned(make, name, tmp_path, source=CALLEE):
    (tmp_path / "map").write_text("V1 { global: *; };")
    return make(name, source, f"-Wl,--version-script={tmp_path}/map")


@pytest.mark.parametrize("name", ["m.so", "m.abi3.so", "libm.so.1"])
def test_a_function_that_nothing_defines(tree, name):
    source = 'namespace geo { int Area(int); } extern "C" int answer() { return geo::Area(1); }'
    entry = "" if name.startswith("lib") else 'extern "C" void PyInit_m() {}'
    assert not loads(tree.library(f"p/{name}", source + entry, **CXX))
    assert f"p/{name}: it uses geo::Area(int), which nothing" in only(
        tree.audit(), "undefined-symbols"
    )
    assert passes(tree.audit("--waive=undefined-symbols:*:geo::*=the host has it"))


@pytest.mark.parametrize("has_versions", [False, True])
def test_a_shipped_library_that_lacks_a_symbol(tree, tmp_path, has_versions):
    def make(where, source):
        return (
            versioned(where, "p/libk.so", tmp_path, source)
            if has_versions
            else where("p/libk.so", source)
        )

    first = tree.library("p/liba.so", CALLER, make(tree.outside, CALLEE), ORIGIN)
    make(tree.library, "int other(void) { return 1; }")
    assert not loads(first)
    assert "p/liba.so: it uses k," in only(tree.audit(), "undefined-symbols")
    make(tree.library, CALLEE)
    assert loads(first)
    assert passes(tree.audit())


def test_an_extension_that_is_not_linked_to_the_library_beside_it(tree):
    tree.library("p/libk.so", CALLEE)
    assert not loads(tree.library("p/m.so", CALLER + "void PyInit_m(void) {}"))
    assert "Link p/libk.so" in only(tree.audit(), "undefined-symbols")
    (tree.root / "p/__init__.py").write_text("ctypes.CDLL(path, ctypes.RTLD_GLOBAL)")
    only(tree.audit(), "undefined-symbols", "warning")


def test_a_plugin_takes_symbols_from_its_host(tree):
    tree.library("p/libhost.so", CALLEE)
    assert not loads(tree.library("p/libplugin.so", CALLER))
    only(tree.audit(), "undefined-symbols", "warning")
    (tree.root / "p/__init__.py").write_text("ctypes.CDLL(here / 'libplugin.so')")
    only(tree.audit(), "undefined-symbols")
    tree.library("p/host.so", "void PyInit_host(void) {}", tree.root / "p/libhost.so", ORIGIN)
    assert passes(tree.audit())


@pytest.mark.parametrize(
    ("symbol", "library"),
    [
        ("_ZNSt12experimental10filesystem2v16existsEv", "libstdc++.so.6"),
        ("compress_block", "libz.so.1"),
        ("strlcpy", "libm.so.6"),
    ],
)
def test_a_name_that_only_looks_like_the_system_s(tree, symbol, library):
    # Linked to an empty C library, as to an old one.
    flags = ["-nostdlib", "-fno-builtin", tree.outside(library, "", "-nostdlib")]
    tree.library("p/liba.so", f"int {symbol}(); int answer() {{ return {symbol}(); }}", *flags)
    only(tree.audit(tag="py3-none-manylinux_2_28_x86_64"), "undefined-symbols")


def test_beside_torch_a_missing_kernel_is_a_warning(tree):
    source = "void launch(int); namespace at { void add(); } void f() { at::add(); %s }"
    torch = tree.outside("libtorch_cpu.so")
    tree.library("p/liba.so", source % "", torch, **CXX)
    assert passes(tree.audit(requires=["torch"]))
    tree.library("p/liba.so", source % "launch(1);", torch, **CXX)
    assert "launch(int)" in only(tree.audit(requires=["torch"]), "undefined-symbols", "warning")


def test_a_library_that_native_code_opens_may_serve_others(tree):
    opener = '#include <dlfcn.h>\nvoid PyInit_a() { dlopen("libk.so", RTLD_NOW | RTLD_GLOBAL); }'
    tree.library("p/libk.so", CALLEE)
    tree.library("p/a.so", opener, ORIGIN)
    tree.library("p/m.so", CALLER + "void PyInit_m() {}")
    only(tree.audit(), "undefined-symbols", "warning")


@pytest.mark.parametrize(
    ("flags", "check"),
    [(["-Wl,-F,libgone.so"], "needed"), (["-Wl,-z,nodefaultlib", "-lstdc++"], "loading")],
)
def test_other_ways_not_to_find_a_library(tree, flags, check):
    assert not loads(tree.library("p/liba.so", "int answer() { return 42; }", *flags))
    only(tree.audit(), check)


def test_extensions_whose_tls_fits_only_one_at_a_time(tree):
    for name in "ab":
        source = f"static __thread volatile char t[1000]; int PyInit_{name}() {{ return t[1]; }}"
        tree.library(f"p/{name}.so", STATIC_TLS % source)
    assert "p/a.so, p/b.so have 2,000 bytes" in only(tree.audit(), "loading", "warning")


def test_only_glibc_needs_no_link(tree):
    source = "#include <math.h>\nvolatile double x = 1764; int answer(void) { return sqrt(x); }"
    assert loads(tree.library("p/liba.so", source, "-nostdlib", "-fno-builtin"))
    assert passes(tree.audit())
    source = 'extern "C" int answer() { return *new int(42); }'
    assert not loads(tree.library("p/liba.so", source, language="c++"))
    assert "Link libstdc++.so.6" in only(tree.audit(), "undefined-symbols")


@pytest.mark.parametrize("name", ["libc.so.6", "libm.so.6", "libstdc++.so.6", "libz.so.1"])
def test_the_system_s_symbols_are_known(name):
    path = run("gcc", f"-print-file-name={name}").stdout.strip()
    public = (text for text in binaries.exports(path) if "@" in text and "PRIVATE" not in text)
    names = {text.partition("@")[0] for text in public}
    unknown = {text for text in names if not symbols.defines(text, [name], [], "")}
    assert len(names) > 20
    assert len(unknown) <= len(names) // 100, sorted(unknown)


def test_versions_of_a_library_that_is_not_needed(tree, tmp_path):
    first = tree.library(
        "p/liba.so", CALLER, versioned(tree.library, "p/libk.so", tmp_path), ORIGIN
    )
    content = bytearray(first.read_bytes())
    start = int(run("readelf", "-d", first).stdout.split("offset ")[1].split()[0], 16)
    # Its first entry, a NEEDED, becomes a second DT_DEBUG.
    content[start] = 21
    first.write_bytes(content)
    assert not loads(first)
    assert "versions of libk.so, which is not among its NEEDED" in only(tree.audit(), "loading")


@pytest.mark.parametrize(
    "source", [CALLEE, "int getpid(void); int k(void) { return getpid() ? 42 : 0; }"]
)
def test_versioned_imports_from_a_library_that_defines_no_versions(tree, tmp_path, source):
    first = tree.library("p/liba.so", CALLER, versioned(tree.outside, "libk.so", tmp_path), ORIGIN)
    tree.library("p/libk.so", source, *(["-nostdlib"] if source == CALLEE else []))
    if source == CALLEE:
        assert "version V1 of libk.so, which the wheel's p/libk.so lacks" in only(
            tree.audit(), "needed"
        )
    else:
        assert loads(first)
        assert passes(tree.audit())


@pytest.mark.parametrize(
    ("sizes", "fits"), [([64 << 10], False), ([900], True), ([1000, 1000], False)]
)
def test_initial_exec_tls_must_fit_what_is_spare(tree, sizes, fits):
    below = []
    for number, size in enumerate(sizes):
        source = STATIC_TLS % f"static __thread volatile char b[{size}];"
        source += "int answer(void) { return 42 + b[1]; }"
        below = [tree.library(f"p/lib{number}.so", source, *below, ORIGIN)]
    assert loads(below[0]) == fits
    if fits:
        assert passes(tree.audit())
    else:
        assert f"{sum(sizes):,} bytes of initial-exec TLS" in only(tree.audit(), "loading")


def test_initial_exec_access_to_another_library_s_tls(tree):
    owner = tree.library("p/libowner.so", "__thread char b[65536];")
    for model, fits in {STATIC_TLS: False, "%s": True}.items():
        source = model % "extern __thread char b[]; int answer(void) { return 42 + b[1]; }"
        assert loads(tree.library("p/liba.so", source, owner, ORIGIN)) == fits
        assert bool(tree.audit()["findings"]) != fits


def test_a_program_has_room_for_any_tls(tree):
    source = (
        STATIC_TLS % "static __thread volatile char b[65536]; int k(void) { return 42 + b[1]; }"
    )
    library = tree.library("p/libk.so", source)
    program = binaries.compile_c(
        tree.root / "p/a", "int k(); int main() { return k(); }", library, ORIGIN
    )
    assert run(program, check=False).returncode == 42
    assert "without the executable bit" in only(tree.audit(), "loading", "warning")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-shared", "-Wl,-z,nodlopen"], "dlopen refuses it"),
        (["-pie", "-rdynamic"], "as a program"),
    ],
)
def test_an_extension_that_dlopen_refuses(tree, flags, cause):
    source = "int main() {} void PyInit_m() {} int answer() { return 42; }"
    assert not loads(binaries.compile_c(tree.root / "p/m.so", source, "-fPIC", *flags))
    (finding,) = (f for f in tree.audit()["findings"] if f["severity"] == "error")
    assert cause in finding["message"]


def test_a_program_with_the_build_machine_s_interpreter(tree):
    path = "/nix/store/0-glibc/lib/ld-linux-x86-64.so.2"
    program = binaries.compile_c(
        tree.root / "demo-1.0.data/scripts/a", "int main() {}", f"-Wl,-I{path}"
    )
    with pytest.raises(FileNotFoundError):
        run(program)
    assert f"its interpreter is {path}" in only(tree.audit(), "loading")


@pytest.mark.parametrize(("start", "works"), [("#!/bin/sh", False), ("#!python", True)])
def test_a_script_that_was_saved_on_windows(tmp_path, start, works):
    files = {"a-1.data/scripts/a": f"{start}\r\n"}
    wheel = wheels.make_wheel(tmp_path, "a", "1", files, modes=dict.fromkeys(files, 0o755))
    wheels.Environment(tmp_path / "venv").install(wheel)
    assert (run("env", tmp_path / "venv/bin/a", check=False).returncode == 0) == works
    assert bool(report(wheel)["findings"]) != works


@pytest.mark.parametrize(
    ("entry", "folder", "works"),
    [
        ("$ORIGIN.libs", "p.libs", True),
        ("${ORIGIN}_libs/", "p_libs", True),
        ("$ORIGIN-1/../q", "q", False),
        ("$ORIGIN_libs", "p_libs", False),
    ],
)
def test_text_after_origin(tree, tmp_path, entry, folder, works):
    library = tree.library(f"{folder}/libk.so", CALLEE)
    assert loads(tree.library("p/liba.so", CALLER, library, f"-Wl,-rpath,{entry}")) == works
    assert bool(tree.audit()["findings"]) != works
    if works:
        repaired = wheels.unpack(
            rewritten("repair", tree.wheel(), tmp_path / "out"), tmp_path / "x"
        )
        assert binaries.dynamic(repaired / "p/liba.so").runpath == [entry]


def test_a_symbol_that_the_policy_forbids_has_a_version_too(tree):
    zlib = run("gcc", "-print-file-name=libz.so.1").stdout.strip()
    wheel = {"tag": "py3-none-manylinux_2_28_x86_64"}
    tree.library("p/liba.so", "int uncompress2(); int f(void) { return uncompress2(); }", zlib)
    assert "needs uncompress2 from libz.so.1" in only(tree.audit(**wheel), "platform-tag")
    tree.library("p/liba.so", "int uncompress(); int f(void) { return uncompress(); }", zlib)
    assert passes(tree.audit(**wheel))


@pytest.mark.parametrize("suffix", [".abi3.so", ".cpython-310-x86_64-linux-gnu.so"])
def test_a_library_that_is_only_named_as_an_extension(tree, suffix):
    tag = f"{PYTHON}-abi3-linux_x86_64"
    tree.library(f"p/_C{suffix}", "", tree.outside("libtorch_cpu.so"))
    assert passes(tree.audit(tag=tag, requires=["torch"]))
    tree.library(f"p/_C{suffix}")
    for code in ("ctypes.CDLL(path)", f"inject(here / '_C{suffix}')"):
        (tree.root / "p/__init__.py").write_text(code)
        assert passes(tree.audit(tag=tag))
    tree.library(f"p/_C{suffix}", "void PyModule_Create2(); void f() { PyModule_Create2(); }")
    assert "exports" in [finding["check"] for finding in tree.audit(tag=tag)["findings"]]


def test_libtorch_python_in_a_wheel_for_several_pythons(tree):
    tree.library("p/liba.so", "", tree.outside("libtorch_python.so"))
    assert passes(tree.audit(requires=["torch"]))
    found = tree.audit(tag="py3-none-linux_x86_64", requires=["torch"])
    assert "it needs libtorch_python.so" in only(found, "python-abi", "warning")


def test_two_libraries_of_one_name(tree):
    for folder in ("a", "b"):
        library = tree.library(f"p/{folder}/libk.so", f"int {folder * 2}() {{ return 42; }}")
        source = f"int {folder * 2}(); int PyInit_m() {{ return {folder * 2}(); }}"
        tree.library(f"p/{folder}/m.so", source, library, ORIGIN)
    assert "gets p/a/libk.so instead" in only(tree.audit(), "needed", "warning")
    code = "import ctypes; ctypes.CDLL('p/a/m.so'); ctypes.CDLL('p/b/m.so')"
    assert (
        "undefined symbol: bb" in run(sys.executable, "-c", code, cwd=tree.root, check=False).stderr
    )
