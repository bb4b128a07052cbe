"""mlwheel repair, judged by the loader."""

import json
import random
import shutil

import pytest

from tests.support import binaries, wheels
from tests.support.command import UNPRIVILEGED, mlwheel, refusal, rewritten
from tests.support.process import run

TAG = "py3-none-linux_x86_64"
LEAK = "-Wl,-rpath,$ORIGIN/../../_solib_k8/_U_S_Sx"
CALLER = "int {inner}(void); int {outer}(void) {{ return {inner}(); }}"
OPENER = """
    #include <dlfcn.h>
    int answer(void) { return !!dlopen("%s", RTLD_NOW); }
"""


@pytest.fixture
def tree(tmp_path):
    return tmp_path / "tree"


def pack(tree):
    files = {str(p.relative_to(tree)): p for p in tree.rglob("*") if p.is_file()}
    modes = {name: path.stat().st_mode & 0o777 for name, path in files.items()}
    return wheels.make_wheel(tree.parent / "in", "demo", "1.0", files, tag=TAG, modes=modes)


def repaired(tree, *options):
    """The repaired wheel, unpacked. A second repair must change nothing."""
    first = rewritten("repair", pack(tree), tree.parent / "first", *options)
    wheels.validate(first)
    second = rewritten("repair", first, tree.parent / "second", *options)
    assert second.read_bytes() == first.read_bytes()
    return wheels.unpack(first, tree.parent / "site")


@pytest.mark.parametrize(
    ("name", "flags", "is_taken"),
    [("libc.so.6", [LEAK], False), ("libz.so.1", [], False), ("libz.so.1", [LEAK], True)],
)
def test_a_system_library_that_the_wheel_holds_as_data(tree, name, flags, is_taken):
    copy = binaries.library(tree / "p/sysroot" / name, "", "-nostdlib")
    binaries.library(tree / "p/liba.so", "", copy, *flags)
    expected = ["$ORIGIN/sysroot"] if is_taken else []
    assert binaries.dynamic(repaired(tree) / "p/liba.so").runpath == expected


def test_old_entries_stay_and_new_ones_follow(tree):
    paths = "-Wl,-rpath,$ORIGIN/../keep::/opt/rocm/lib:$ORIGIN/../keep/"
    binaries.library(tree / "p/liba.so", "", LEAK, paths)
    site = repaired(tree, "--add-runpath=x/lib", "--add-runpath=x/lib/", "--add-runpath=keep")
    found = binaries.dynamic(site / "p/liba.so")
    assert found.runpath == ["$ORIGIN/../keep", "/opt/rocm/lib", "$ORIGIN/../x/lib"]


@pytest.mark.parametrize("only", [[], ["--only=p/liba.so"], ["--only=*/libb.so"]])
def test_an_inherited_rpath_keeps_working(tree, only):
    """c is found only through a's RPATH, which a RUNPATH on a or on b would cut off."""
    c = binaries.library(tree.parent / "site/other/libc3.so", "int c(void) { return 42; }")
    b = binaries.library(tree / "p/lib/libb.so", CALLER.format(inner="c", outer="b"), c)
    rpath = ["-Wl,--disable-new-dtags", "-Wl,-rpath,$ORIGIN/lib:$ORIGIN/../other"]
    binaries.library(tree / "p/liba.so", CALLER.format(inner="b", outer="answer"), b, *rpath)
    site = repaired(tree, "--add-runpath=extra", *only)
    found = [binaries.dynamic(site / name) for name in ("p/liba.so", "p/lib/libb.so")]
    assert any(entry.endswith("/extra") for each in found for entry in each.rpath)
    assert not any(each.runpath for each in found)
    assert binaries.load(site / "p/liba.so") == "42"


@pytest.mark.parametrize(
    ("layout", "library"),
    [
        ("cuda12", "nvidia/cudnn/lib/libcudnn.so.99"),
        ("cuda12", "nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so.99"),
        ("cuda13", "nvidia/cu13/lib/libcublas.so.13.99"),
        ("cuda13", "nvidia/nccl/lib/libnccl.so.99"),
        ("rocm", "_rocm_sdk_core/lib/libamdhip64.so.99"),
        ("rocm", "_rocm_sdk_libraries/lib/librocblas.so.99"),
        ("rocm", "_rocm_sdk_libraries_gfx94X_dcgpu/lib/librocblas.so.99"),
        ("torch", "torch/lib/libtorch_cpu.so"),
    ],
)
def test_a_sibling_package_resolves_by_dlopen_and_by_needed(tree, layout, library):
    sibling = binaries.library(tree.parent / "site" / library, "int inner(void) { return 1; }")
    binaries.library(tree / "a/b/c/libopens.so", OPENER % sibling.name)
    binaries.library(tree / "a/libneeds.so", CALLER.format(inner="inner", outer="answer"), sibling)
    bystander = binaries.library(tree / "a/libbystander.so")
    site = repaired(tree, "--layout", layout)
    assert binaries.load(site / "a/b/c/libopens.so") == "1"
    assert binaries.load(site / "a/libneeds.so") == "1"
    assert (site / "a/libbystander.so").read_bytes() == bystander.read_bytes()


def test_a_layout_can_be_a_file(tree, tmp_path):
    layout = {"directories": ["acme/lib"], "libraries": []}
    (tmp_path / "acme.json").write_text(json.dumps(layout), encoding="utf-8-sig")
    binaries.library(tree / "libopens.so", OPENER % "libacme.so")
    site = repaired(tree, "--layout", tmp_path / "acme.json")
    assert binaries.dynamic(site / "libopens.so").runpath == ["$ORIGIN/acme/lib"]


def test_files_are_chosen_by_header_and_not_by_name(tree):
    natives = ["a.so", "b.so.1", "x.so.runfiles/plugin", "demo-1.0.data/platlib/d.so"]
    for name in natives:
        binaries.library(tree / name, "", LEAK)
    binaries.compile_c(tree / "tool", "int main() { return 42; }", LEAK)
    binaries.compile_c(tree / "static", "int main() {}", "-static")
    binaries.compile_c(tree / "object.so", "int x;", "-c")
    for name in ("c.so.txt", "script.so"):
        (tree / name).write_text("INPUT(a.so)")
    site = repaired(tree, "--add-runpath=lib")
    for name in [*natives, "tool"]:
        assert binaries.dynamic(site / name).runpath[-1].endswith("/lib")
    assert binaries.dynamic(site / natives[-1]).runpath == ["$ORIGIN/lib"]
    for name in ("c.so.txt", "script.so", "static", "object.so"):
        assert (site / name).read_bytes() == (tree / name).read_bytes()
    environment = wheels.Environment(tree.parent / "venv").install(*tree.parent.glob("first/*"))
    assert run(environment.site_packages / "tool", check=False).returncode == 42


def test_the_wheel_s_library_is_reached_in_any_folder_and_a_gpu_driver_in_none(tree):
    inner = binaries.library(tree / "p/stubs/libinner.so", "int inner(void) { return 42; }")
    stub = binaries.library(tree / "p/link/libcuda.so.1")
    binaries.library(tree / "p/q/libouter.so", CALLER.format(inner="inner", outer="answer"), inner)
    binaries.library(tree / "p/q/libgpu.so", "", stub)
    site = repaired(tree)
    assert binaries.load(site / "p/q/libouter.so") == "42"
    assert not binaries.dynamic(site / "p/q/libgpu.so").runpath


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (["-Wl,--disable-new-dtags", "-Wl,-rpath,$ORIGIN/lib/gpu"], []),
        ([], ["--add-runpath=p/lib/gpu"]),
    ],
)
def test_of_several_copies_none_is_guessed(tree, flags, options):
    for kind, value in {"cpu": 1, "gpu": 2}.items():
        k = binaries.library(tree / f"p/lib/{kind}/libk.so", f"int k(void) {{ return {value}; }}")
    b = binaries.library(tree / "p/lib/libb.so", CALLER.format(inner="k", outer="b"), k)
    binaries.library(tree / "p/liba.so", CALLER.format(inner="b", outer="answer"), b, *flags)
    assert binaries.load(repaired(tree, *options) / "p/liba.so") == "2"


def test_of_different_copies_the_nearest_is_not_guessed_either(tree):
    for kind, value in {"p/mock": 1, "lib": 2}.items():
        k = binaries.library(tree / f"{kind}/libk.so", f"int k(void) {{ return {value}; }}")
    binaries.library(tree / "p/liba.so", CALLER.format(inner="k", outer="answer"), k, LEAK)
    line = refusal("repair", pack(tree), "-o", tree.parent / "out")
    assert "p/liba.so: it needs libk.so, and the wheel has different ones in lib and p/mock" in line
    assert binaries.load(repaired(tree, "--add-runpath=lib") / "p/liba.so") == "2"


@pytest.mark.parametrize("folder", ["ST-edgeai/lib", "execroot/lib", "model.runfiles"])
def test_a_folder_that_only_looks_like_bazel_s_stays(tree, folder):
    binaries.library(tree / folder / "libplugin.so")
    entries = [f"$ORIGIN/../{folder}", "$ORIGIN/../ST-2110/lib"]
    binaries.library(tree / "p/liba.so", OPENER % "libplugin.so", f"-Wl,-rpath,{':'.join(entries)}")
    site = repaired(tree)
    assert binaries.dynamic(site / "p/liba.so").runpath == entries
    assert binaries.load(site / "p/liba.so") == "1"
    assert "0 errors, 0 warnings" in mlwheel("audit", *tree.parent.glob("first/*")).stdout


def test_a_copy_of_the_loader_still_runs(tree):
    program = binaries.compile_c(tree / "tool", "int main() { return 42; }")
    shutil.copy("/lib64/ld-linux-x86-64.so.2", tree / "loader")
    loader = repaired(tree, "--add-runpath=lib") / "loader"
    loader.chmod(0o755)
    assert run(loader, program, check=False).returncode == 42


def test_libraries_under_the_prefix_reach_each_other(tree):
    data = tree / "demo-1.0.data/data"
    inner = binaries.library(data / "lib/x/libinner.so", "int inner(void) { return 42; }")
    binaries.library(data / "lib/libouter.so", CALLER.format(inner="inner", outer="answer"), inner)
    repaired(tree, "--add-runpath=unsure")
    wheels.Environment(tree.parent / "venv").install(*tree.parent.glob("first/*"))
    assert binaries.dynamic(tree.parent / "venv/lib/libouter.so").runpath == ["$ORIGIN/x"]
    assert binaries.load(tree.parent / "venv/lib/libouter.so") == "42"


def test_an_edit_that_finds_nothing_to_do_is_reported(tree, tmp_path):
    binaries.library(tree / "liba.so")
    options = ["--remove-needed=libx.so", "--replace-needed=liby.so=libz.so", "--pin-sibling=no*"]
    printed = mlwheel("repair", pack(tree), "-o", tmp_path / "out", *options).stdout
    for text in ("file needs libx.so", "file needs liby.so", "no requirement matches no*"):
        assert text in printed


def test_needed_edits_go_to_the_selected_files(tree, tmp_path):
    (tmp_path / "map").write_text("V1 { global: *; };")
    source, versions = "int inner(void) { return 42; }", f"-Wl,--version-script={tmp_path}/map"
    old = binaries.library(tmp_path / "libold.so", source, versions)
    binaries.library(tree / "p/libnew.so", source, versions)
    for name in ("liba.so", "libb.so"):
        binaries.library(tree / name, CALLER.format(inner="inner", outer="answer"), old, "-lm")

    line = refusal("repair", pack(tree), "-o", tmp_path / "out", "--remove-needed=libold.so")
    assert ".so: cannot remove NEEDED libold.so: the file needs its symbol versions (V1)" in line

    edits = ["--replace-needed=libold.so=libnew.so", "--remove-needed=libm.so.6"]
    site = repaired(tree, *edits, "--add-needed=libdl.so.2", "--only=liba.*")
    assert binaries.dynamic(site / "liba.so").needed == ["libnew.so", "libc.so.6", "libdl.so.2"]
    assert binaries.load(site / "liba.so") == "42"
    assert (site / "libb.so").read_bytes() == (tree / "libb.so").read_bytes()


def test_the_bytes_are_the_same_on_any_number_of_threads(tree, tmp_path):
    for number in range(5):
        with binaries.library(tree / f"lib{number}.so", "", LEAK).open("ab") as file:
            file.write(random.Random(number).randbytes(400_000).hex().encode() * number)
    wheel = pack(tree)
    outputs = {rewritten("repair", wheel, tmp_path / n, "--threads", n).read_bytes() for n in "127"}
    assert len(outputs) == 1


def test_the_account_says_what_changed(tree, tmp_path):
    binaries.library(tree / "liba.so", "", LEAK)
    binaries.library(tree / "libb.so")
    options = ["--add-runpath=lib", "--add-needed=libm.so.6", "--only=liba.so"]
    lines = mlwheel("repair", pack(tree), "-o", tmp_path / "out", *options).stdout.splitlines()
    assert lines[1:4] == [
        "  changed 1 of 1 native file",
        "  search paths: added 1 folder; dropped 1 build path and 0 repeated or empty",
        "  NEEDED: added libm.so.6 in 1 file",
    ]


def test_read_only_inputs_suffice_without_privileges(tree, tmp_path):
    binaries.library(tree / "liba.so", "", LEAK).chmod(0o444)
    wheel = pack(tree)
    content = wheel.read_bytes()
    wheel.chmod(0o444)
    wheel.parent.chmod(0o555)
    user = UNPRIVILEGED
    assert run(*user, "touch", wheel.parent / "x", check=False).returncode
    assert "changed 1 of 1" in mlwheel("repair", wheel, "-o", tmp_path / "out", prefix=user).stdout
    assert wheel.read_bytes() == content
    line = refusal("repair", wheel, "-o", wheel.parent, "--build-tag=1", prefix=user)
    assert f"{wheel.parent}" in line
    assert "Permission denied" in line
    wheel.parent.chmod(0o755)
