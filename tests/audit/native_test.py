"""The checks on each native file: tags, hygiene, exports and symbols."""

import pytest

from tests.audit.auditing import PYTHON, Tree, only, passes

SUFFIX = f".cpython-{PYTHON[2:]}-x86_64-linux-gnu.so"


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


def module(*calls, name="m"):
    declarations = "".join(f"void {call}(void);" for call in calls)
    return f"{declarations} void PyInit_{name}(void) {{ {''.join(f'{c}();' for c in calls)} }}"


@pytest.mark.parametrize("tag", ["manylinux2014", "manylinux_2_27", "manylinux_2_28.manylinux1"])
def test_a_symbol_version_that_is_too_new(tree, tag):
    tree.library("p/liba.so", "int fcntl64(int, int); int f(void) { return fcntl64(0, 0); }")
    tree.library("p/libold.so", "", "-nostdlib")
    tags = ".".join(f"{name}_x86_64" for name in tag.split("."))
    found = tree.audit(tag=f"py3-none-{tags}")
    message = only(found, "platform-tag")
    assert "p/liba.so: it needs fcntl64 of GLIBC_2.28" in message
    assert "The lowest true tag is manylinux_2_28_x86_64" in message
    assert found["lowest_platform_tag"] == "manylinux_2_28_x86_64"
    assert found["lowest_platform_tag_reason"] == "p/liba.so needs fcntl64 of GLIBC_2.28"
    for true_tag in ("manylinux_2_28", "manylinux_2_30", "manylinux_2_99", "linux"):
        assert passes(tree.audit(tag=f"py3-none-{true_tag}_x86_64"))


def test_a_waiver_for_one_version_hides_no_other(tree):
    tree.library("p/m.so", module("fcntl64", "gettid"))
    tag, waiver = "py3-none-manylinux2014_x86_64", "--waive=platform-tag:*:GLIBC_%s=known"
    assert "fcntl64 of GLIBC_2.28" in only(tree.audit(waiver % "2.30", tag=tag), "platform-tag")
    assert passes(tree.audit(waiver % "2.30", waiver % "2.28", tag=tag))


def test_a_cxx_version_counts_too(tree):
    source = "#include <filesystem>\nauto f() { return std::filesystem::current_path(); }"
    tree.library("p/liba.so", source, "-std=c++17", compiler="g++", language="c++")
    message = only(tree.audit(tag="py3-none-manylinux_2_28_x86_64"), "platform-tag")
    assert "std::filesystem::current_path[abi:cxx11]() of GLIBCXX_3.4.26" in message


def test_a_library_that_only_a_newer_policy_has(tree):
    tree.library("p/liba.so", "", tree.outside("libmvec.so.1"))
    assert "needs libmvec.so.1" in only(
        tree.audit(tag="py3-none-manylinux2014_x86_64"), "platform-tag"
    )
    assert passes(tree.audit(tag="py3-none-manylinux_2_24_x86_64"))


def test_a_file_that_is_marked_for_a_newer_cpu(tree):
    tree.library("p/liba.so", "", "-Wl,-z,x86-64-v3")
    found = tree.audit(tag="py3-none-manylinux_2_28_x86_64")
    assert "needs an x86-64-v3 CPU" in only(found, "platform-tag")
    assert found["lowest_platform_tag"] == "linux_x86_64"


@pytest.mark.parametrize(
    ("platform", "check", "cause"),
    [
        ("any", "platform-tag", "native code for x86_64, and the wheel is tagged any"),
        ("manylinux2014_aarch64", "platform-tag", "for x86_64, and the wheel is tagged manylinux"),
        ("macosx_11_0_arm64", "platform-tag", "it is for Linux, and the wheel for macOS"),
        ("win_amd64", "platform-tag", "it is for Linux, and the wheel for Windows"),
        ("android_21_x86_64", "platform-tag", "the audit takes one of Linux, macOS, Windows alone"),
        ("musllinux_1_2_x86_64", "needed", "it needs libc.so.6"),
    ],
)
def test_another_platform(tree, platform, check, cause):
    tree.library("p/liba.so")
    found = tree.audit(tag=f"py3-none-{platform}")
    assert cause in only(found, check)
    assert found["lowest_platform_tag"].endswith("_x86_64")


@pytest.mark.parametrize(
    ("suffix", "calls", "false_tags", "true_tags", "cause"),
    [
        (SUFFIX, [], "cp39-cp39", f"{PYTHON}-{PYTHON}", f"only {PYTHON} imports a file named"),
        (SUFFIX, [], "py3-none", f"{PYTHON}-none", f"only {PYTHON} imports"),
        (SUFFIX, [], f"{PYTHON}-abi3", f"{PYTHON}-{PYTHON}", f"only {PYTHON} imports"),
        (".cpython-313t-x86_64-linux-gnu.so", [], "cp313-cp313", "cp313-cp313t", "only cp313t"),
        (".abi3.so", [], "cp313-cp313t", "cp313-cp313", "does not import an abi3 file"),
        (".abi3.so", ["PyCode_NewEmpty"], "cp39-abi3", "cp39-cp39", "PyCode_NewEmpty, outside"),
        (".so", ["PyType_GetName"], "cp39-abi3", "cp311-abi3", "joined the stable ABI in 3.11"),
        (".so", ["_Py_Dealloc"], "cp313-cp313t", "cp313-cp313", "for a Python with the GIL"),
        (".so", ["_Py_DecRefShared"], "cp313-cp313", "cp313-cp313t", "for a free-threaded Python"),
    ],
)
def test_the_python_abi(tree, suffix, calls, false_tags, true_tags, cause):
    tree.library(f"p/m{suffix}", module(*calls))
    assert cause in only(tree.audit(tag=f"{false_tags}-linux_x86_64"), "python-abi")
    assert passes(tree.audit(tag=f"{true_tags}-linux_x86_64"))


@pytest.mark.parametrize("platform", ["aarch64-linux-gnu", "x86_64-linux-musl"])
def test_a_suffix_for_another_platform(tree, platform):
    tree.library(f"p/m.cpython-312-{platform}.so", module())
    found = tree.audit(tag="cp312-cp312-manylinux_2_28_x86_64")
    assert f"only a Python for {platform} imports" in only(found, "python-abi")


def test_the_wheel_s_own_py_symbols_are_not_python_s(tree):
    helper = tree.library("p/libh.so", "void PyDemo_Help(void) {}")
    tree.library("p/m.abi3.so", module("PyDemo_Help"), helper, "-Wl,-rpath,$ORIGIN")
    assert passes(tree.audit(tag="cp39-abi3-linux_x86_64"))


@pytest.mark.parametrize(
    ("flag", "check", "severity", "cause"),
    [
        ("-Wl,-rpath,$ORIGIN/../_solib_k8/x", "search-path", "error", "1 Bazel path, such as"),
        ("-Wl,-rpath,$ORIGIN:", "search-path", "error", "an empty entry"),
        ("-Wl,-rpath,lib", "search-path", "error", "lib, which depends on the current directory"),
        ("-Wl,-rpath,/opt/rocm/lib", "search-path", "warning", "has /opt/rocm/lib"),
        ("-Wl,-z,execstack", "executable-stack", "error", "-Wl,-z,noexecstack"),
    ],
)
def test_a_bad_link(tree, flag, check, severity, cause):
    tree.library("p/liba.so", "", flag)
    assert cause in only(tree.audit(), check, severity)
    tree.library("p/liba.so", "", "-Wl,-rpath,$ORIGIN/lib")
    assert passes(tree.audit())


def test_text_relocations(tree):
    source = "int x; int f(void) { return x; }"
    tree.library("p/liba.so", source, "-fno-PIC", "-mcmodel=large", "-Wl,-z,notext")
    assert "-fPIC" in only(tree.audit(), "text-relocations")
    tree.library("p/liba.so", source)
    assert passes(tree.audit())


def test_a_link_to_libpython(tree):
    tree.library("p/m.so", module(), tree.outside("libpython3.11.so.1.0"))
    assert "it needs libpython3.11.so.1.0" in only(tree.audit(), "libpython")
    tree.library("p/m.so", module())
    assert passes(tree.audit())


@pytest.mark.parametrize(
    ("path", "entry_point"), [("p/m", "PyInit_m"), ("p/__init__", "PyInit_p"), ("é", "PyInitU_9ca")]
)
def test_an_extension_exports_its_entry_point(tree, path, entry_point):
    tree.library(path + SUFFIX, module(name="other"))
    message = only(tree.audit(), "exports")
    assert (
        f"does not export {entry_point}, so Python cannot import it. It has PyInit_other" in message
    )
    tree.library(path + SUFFIX, f"void {entry_point}(void) {{}}", "-fvisibility=hidden")
    assert "keep it visible" in only(tree.audit(), "exports")
    tree.library(path + SUFFIX, f"void {entry_point}(void) {{}}")
    assert passes(tree.audit())


OLD, SHIM = "_ZN3c103OldEi", "_ZN4shim4SendEv"


def test_each_variant_is_resolved_against_its_own_release(tree):
    options = ["--layout=torch"]
    for release, source in {"2.12.0": f"void {OLD}(void) {{}}", "2.13.0": ""}.items():
        torch = tree.outside(f"{release}/libc10.so", source)
        variant = f"p/m_{release.replace('.', '_')}.so"
        tree.library(variant, module(OLD, "PyErr_Clear", "getpid"), torch)
        options.append(f"--provider={release}={torch.parent}")
    message = only(tree.audit(*options, requires=["torch"]), "undefined-symbols")
    assert (
        "p/m_2_13_0.so: the variant for 2.13.0 uses c10::Old(int), which is defined by" in message
    )
    tree.library("p/m_2_13_0.so", module("PyErr_Clear"), torch)
    assert passes(tree.audit(*options, requires=["torch"]))


def test_a_provider_that_was_not_given_is_a_warning_and_hides_no_fault_of_torch(tree):
    torch, shim = tree.outside("libc10.so"), tree.outside("shim/libshim.so", f"void {SHIM}() {{}}")
    options = ["--layout=torch", "--provided=libshim.so", f"--provider=2.13.0={torch.parent}"]
    tree.library("p/m_2_13_0.so", module(SHIM), torch, shim)
    message = only(tree.audit(*options, requires=["torch"]), "undefined-symbols", "warning")
    assert (
        "not given libshim.so for 2.13.0, so nothing shows that it defines shim::Send()" in message
    )
    assert passes(tree.audit(*options, f"--provider=2.13.0={shim.parent}", requires=["torch"]))
    tree.library("p/m_2_13_0.so", module(OLD), torch, shim)
    assert "c10::Old(int)" in only(tree.audit(*options, requires=["torch"]), "undefined-symbols")


def test_a_provider_that_only_a_bundled_library_needs_is_a_warning_too(tree):
    shim = tree.library("p/libshim.so", "", tree.outside("libc10.so"))
    tree.library("p/m_2_13_0.so", module(OLD), shim, "-Wl,-rpath,$ORIGIN")
    found = tree.audit("--layout=torch", requires=["torch"])
    assert "not given libc10.so for 2.13.0" in only(found, "undefined-symbols", "warning")


def test_an_extension_that_is_not_a_library(tree):
    extension = tree.library(f"p/m{SUFFIX}", module())
    assert passes(tree.audit())
    extension.write_text("version https://git-lfs.github.com/spec/v1")
    assert "is not a shared library" in only(tree.audit(), "exports")


def test_tags_that_no_python_accepts(tree):
    tree.library("p/liba.so")
    found = tree.audit(tag="cp312-cp311-linux_x86_64")
    assert "no Python accepts the tags cp312-cp311" in only(found, "python-abi")
    for tags in ("cp313-cp313t", "cp37-cp37m", "cp311.cp312-cp311.cp312"):
        assert passes(tree.audit(tag=f"{tags}-linux_x86_64"))


def test_a_bazel_folder_that_the_wheel_ships(tree):
    inner = tree.library("p/_solib_k8/libk.so")
    tree.library("p/liba.so", "", inner, "-Wl,-rpath,$ORIGIN/_solib_k8")
    assert "The wheel ships that folder" in only(tree.audit(), "search-path")
