"""`mlwheel repair --bundle`, judged by the loader and by readelf."""

import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from tests.bundle.making import (
    answer,
    bundle,
    bundled,
    calling,
    chain,
    refused,
    sha256,
    wheel_needing,
)
from tests.support import binaries, wheels
from tests.support.command import mlwheel, refusal, rewritten
from tests.support.process import run

NEW_GLIBC = "#include <sys/random.h>\nint inner(void) { return getrandom(0, 0, 0); }"


@pytest.fixture
def system():
    """Not in tmp_path, which is below Bazel's execroot, and so would count as a build's path."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder, "system")


def test_libraries_follow_transitively_and_load_without_the_originals(tmp_path, system):
    (script := tmp_path / "versions").write_text("INNER_2 { global: inner; };")
    outer = chain(system, 40, f"-Wl,--version-script={script}")
    wheel = wheel_needing(tmp_path, outer, flags=[f"-Wl,-rpath,{system}:$ORIGIN/keep"])
    inner_name = f"libinner-{sha256(system / 'libinner.so.2')[:8]}.so.2.5"
    output, summary = bundle(wheel, tmp_path / "out")
    shutil.rmtree(system)

    assert bundled(output) == ["libinner.so.2.5", "libouter.so.1"]
    site = tmp_path / "site"
    assert answer(output, site) == "42"
    (outer,) = site.glob("acme.libs/libouter*")
    assert binaries.dynamic(outer).soname == outer.name
    assert binaries.dynamic(outer).runpath == ["$ORIGIN"]
    assert f"File: {inner_name}" in run("readelf", "--version-info", outer).stdout
    core = binaries.dynamic(site / "acme/core.so")
    assert (core.needed[0], core.runpath) == (outer.name, ["$ORIGIN/keep", "$ORIGIN/../acme.libs"])
    assert f"bundled {system}/libinner.so.2.5 as acme.libs/{inner_name}" in summary
    assert "and 1 folder of this machine" in summary
    assert "0 errors, 0 warnings" in mlwheel("audit", output).stdout


def test_a_second_run_and_another_number_of_threads_change_nothing(tmp_path, system):
    wheel = wheel_needing(tmp_path, chain(system))
    first, _ = bundle(wheel, tmp_path / "first", f"--library-path={system}")
    other, _ = bundle(wheel, tmp_path / "other", f"--library-path={system}", "--threads=1")
    second, _ = bundle(first, tmp_path / "second")
    assert second.name == first.name
    assert first.read_bytes() == second.read_bytes() == other.read_bytes()


def test_two_wheels_keep_their_own_builds_in_one_process(tmp_path):
    """Their libouter has the same bytes, and only what it needs differs."""
    outers = [chain(tmp_path / name / "system", n) for name, n in [("one", 10), ("two", 20)]]
    assert sha256(outers[0]) == sha256(outers[1])
    for name, outer in zip(("one", "two"), outers, strict=True):
        wheel = wheel_needing(tmp_path / name, outer, name=name)
        output, _ = bundle(wheel, tmp_path / name / "out", f"--library-path={outer.parent}")
        wheels.unpack(output, tmp_path / "site")
    code = "import ctypes; print([ctypes.CDLL(f'{n}/core.so').answer() for n in ('one', 'two')])"
    assert run(sys.executable, "-c", code, cwd=tmp_path / "site", env={}).stdout == "[12, 22]\n"


@pytest.mark.parametrize(
    ("tags", "places", "expected"),
    [
        ("disable", ["path", "variable"], "path"),
        ("enable", ["path", "variable"], "variable"),
        ("enable", ["path"], "path"),
        ("disable", ["path", "variable", "option"], "option"),
    ],
)
def test_the_user_s_folder_comes_first_and_then_the_loader_s(tmp_path, tags, places, expected):
    (tmp_path / "option").mkdir()
    values = {"path": 1, "variable": 2, "option": 3}
    for place in places:
        inner = binaries.library(
            tmp_path / place / "libinner.so", *calling("inner", add=values[place])
        )
    flags = [f"-Wl,--{tags}-new-dtags,-rpath,{tmp_path}/path"]
    wheel = wheel_needing(tmp_path, inner, flags=flags)
    variables = {"LD_LIBRARY_PATH": f"/nowhere:{tmp_path}/variable"}
    output, _ = bundle(wheel, tmp_path / "out", f"--library-path={tmp_path}/option", env=variables)
    assert answer(output, tmp_path / "site") == str(values[expected])
    if expected != "option":
        listed = run("ldd", tmp_path / "acme/core.so", env=variables).stdout
        assert f"{tmp_path}/{expected}/libinner.so" in listed


def test_an_rpath_is_inherited_and_a_runpath_is_not(tmp_path, system):
    inner = binaries.library(system / "libinner.so", *calling("inner", add=7))
    outer = binaries.library(system / "libouter.so", *calling("outer", inner))
    inherited = wheel_needing(tmp_path, outer, flags=[f"-Wl,--disable-new-dtags,-rpath,{system}"])
    assert answer(bundle(inherited, tmp_path / "good")[0], tmp_path / "site") == "7"
    hidden = wheel_needing(tmp_path, outer, flags=[f"-Wl,-rpath,{system}"])
    assert f"{outer}, which acme/core.so loads, needs libinner.so" in refused(hidden)
    # It is loaded by the time that libouter asks.
    both = wheel_needing(tmp_path, outer, inner, flags=[f"-Wl,-rpath,{system}"])
    assert answer(bundle(both, tmp_path / "both")[0], tmp_path / "site2") == "14"


def test_libraries_that_need_each_other_and_a_needed_entry_that_is_a_path(tmp_path, system):
    one = binaries.library(system / "libone.so", *calling("one", add=1))
    two = binaries.library(system / "libtwo.so", *calling("two", one, add=2), soname=False)
    binaries.library(one, *calling("one", add=1), two, soname="libone.so")
    output, _ = bundle(wheel_needing(tmp_path, two), tmp_path / "out", f"--library-path={system}")
    shutil.rmtree(system)
    assert bundled(output) == ["libone.so", "libtwo.so"]
    assert answer(output, tmp_path / "site") == "3"


def test_the_wheel_s_own_library_stays_and_what_it_needs_is_bundled(tmp_path, system):
    outer = chain(system)
    wheel = wheel_needing(tmp_path, outer, more={"acme/lib/libouter.so.1": outer})
    output, _ = bundle(wheel, tmp_path / "out", f"--library-path={system}", "--only=*/core.so")
    assert bundled(output) == ["libinner.so.2.5"]
    assert answer(output, tmp_path / "site") == "42"


@pytest.mark.parametrize("places", [["acme-1.0.data/data/lib"], ["acme/a", "acme/b"]])
def test_a_copy_that_the_file_would_not_get_does_not_count(tmp_path, system, places):
    inner = binaries.library(system / "libinner.so", *calling("inner", add=5))
    copies = {f"{place}/libinner.so": inner for place in places}
    wheel = wheel_needing(tmp_path, inner, flags=[f"-Wl,-rpath,{system}"], more=copies)
    output, _ = bundle(wheel, tmp_path / "out")
    shutil.rmtree(system)
    assert bundled(output) == ["libinner.so"]
    assert answer(output, tmp_path / "site") == "5"


@pytest.mark.parametrize("flags", [[], ["-Wl,-rpath,$ORIGIN/../_solib_k8/x"]])
def test_a_mock_of_the_same_name_does_not_take_the_library_s_place(tmp_path, system, flags):
    real = binaries.library(system / "libinner.so", *calling("inner", add=5))
    more = {"tests/mock/libinner.so": binaries.library(tmp_path / "libinner.so", *calling("inner"))}
    wheel = wheel_needing(tmp_path, real, flags=[f"-Wl,-rpath,{system}", *flags], more=more)
    before, output = answer(wheel, tmp_path / "before"), bundle(wheel, tmp_path / "out")[0]
    excluded = bundle(wheel, tmp_path / "excluded", "--exclude=libinner.so")[0]
    assert answer(excluded, tmp_path / "theirs") == before == "5"
    shutil.rmtree(system)
    assert answer(output, tmp_path / "site") == "5"


@pytest.mark.parametrize(("path", "expected"), [("{}:$ORIGIN", "5"), ("$ORIGIN:{}", "0")])
def test_the_search_path_s_order_decides_between_two_libraries(tmp_path, system, path, expected):
    real = binaries.library(system / "libinner.so", *calling("inner", add=5))
    more = {"acme/libinner.so": binaries.library(tmp_path / "libinner.so", *calling("inner"))}
    wheel = wheel_needing(tmp_path, real, flags=[f"-Wl,-rpath,{path.format(system)}"], more=more)
    before, output = answer(wheel, tmp_path / "before"), bundle(wheel, tmp_path / "out")[0]
    shutil.rmtree(system)
    assert answer(output, tmp_path / "site") == before == expected


def test_a_plain_repair_does_not_lead_a_file_to_a_mock(tmp_path, system):
    real = binaries.library(system / "libinner.so", *calling("inner", add=5))
    more = {"mock/libinner.so": binaries.library(tmp_path / "libinner.so", *calling("inner"))}
    wheel = wheel_needing(tmp_path, real, flags=[f"-Wl,-rpath,{system}"], more=more)
    message = refusal("repair", wheel, "-o", tmp_path / "out")
    assert f"it loads {real}, and the wheel's mock/libinner.so is another library" in message
    rewritten("repair", wheel, tmp_path / "asked", "--add-runpath=mock")


def test_between_a_required_package_s_library_and_the_wheel_s_the_user_chooses(tmp_path):
    mock = binaries.library(tmp_path / "libcudart.so.12", *calling("cudart"))
    metadata = "Requires-Dist: nvidia-cuda-runtime-cu12\n"
    wheel = wheel_needing(tmp_path, mock, more={f"mock/{mock.name}": mock}, metadata=metadata)
    assert "could be a required package's or the wheel's" in refused(wheel)
    output, _ = bundle(wheel, tmp_path / "out", f"--exclude={mock.name}")
    core = wheels.unpack(output, tmp_path / "site") / "acme/core.so"
    assert binaries.dynamic(core).runpath == ["$ORIGIN/../nvidia/cuda_runtime/lib"]


def test_a_stripped_copy_in_the_wheel_is_the_same_library(tmp_path, system):
    real = binaries.library(system / "libinner.so", *calling("inner", add=5), "-Wl,--build-id")
    run("strip", real, "-o", tmp_path / "libinner.so")
    more = {"acme/lib/libinner.so": tmp_path / "libinner.so"}
    wheel = wheel_needing(tmp_path, real, flags=[f"-Wl,-rpath,{system}"], more=more)
    output, plain = bundle(wheel, tmp_path / "out")[0], rewritten("repair", wheel, tmp_path / "p")
    shutil.rmtree(system)
    assert (bundled(output), answer(output, tmp_path / "site")) == ([], "5")
    assert answer(plain, tmp_path / "plain") == "5"


def test_between_the_system_s_library_and_the_wheel_s_the_user_chooses(tmp_path):
    own = binaries.library(tmp_path / "libgomp.so.1", *calling("gomp", add=9))
    wheel = wheel_needing(tmp_path, own, more={"acme/lib/libgomp.so.1": own})
    assert "or the wheel's different one. To take the wheel's, add acme/lib" in refused(wheel)
    output, _ = bundle(wheel, tmp_path / "out", "--add-runpath=acme/lib")
    assert answer(output, tmp_path / "site") == "9"


@pytest.mark.parametrize("name", ["libgomp.so.1", "libz.so.1"])
def test_the_user_s_build_is_bundled_where_the_system_has_one_too(tmp_path, system, name):
    own = binaries.library(system / name, *calling(name[3:-5], add=9))
    wheel, option = wheel_needing(tmp_path, own), f"--library-path={system}"
    assert bundled(bundle(wheel, tmp_path / "less", option, f"--exclude={name}")[0]) == []
    output, _ = bundle(wheel, tmp_path / "out", option)
    shutil.rmtree(system)
    assert answer(output, tmp_path / "site") == "9"


def test_the_system_s_own_folder_brings_nothing_that_every_system_has(tmp_path):
    zlib = Path(run("gcc", "-print-file-name=libz.so.1").stdout.strip())
    wheel = wheel_needing(tmp_path, flags=[zlib])
    assert bundled(bundle(wheel, tmp_path / "out", f"--library-path={zlib.parent}")[0]) == []


def test_no_folder_of_this_machine_stays_unless_it_has_what_users_bring(tmp_path, system):
    flags = [f"-Wl,-rpath,/home/someone/build:$ORIGIN/lib:{system}"]

    def left(name, *libraries):
        wheel = wheel_needing(tmp_path / name, *libraries, flags=flags)
        output, _ = bundle(
            wheel, tmp_path / name / "out", "--exclude=libvendor.so", "--exclude=libcuda.so.1"
        )
        return binaries.dynamic(
            wheels.unpack(output, tmp_path / name / "s") / "acme/core.so"
        ).runpath

    assert left("alone") == ["$ORIGIN/lib"]
    vendor = binaries.library(system / "libvendor.so", *calling("vendor"))
    assert left("user", vendor) == ["$ORIGIN/lib", str(system)]
    assert left("stub", binaries.library(system / "libcuda.so.1", *calling("cuda"))) == [
        "$ORIGIN/lib"
    ]


def test_added_folders_reach_the_bundled_libraries(tmp_path, system):
    options = [f"--library-path={system}", "--exclude=libinner*", "--add-runpath=other/lib"]
    first, _ = bundle(wheel_needing(tmp_path, chain(system)), tmp_path / "a", *options)
    assert bundle(first, tmp_path / "b", *options)[0].read_bytes() == first.read_bytes()
    shutil.copytree(system, tmp_path / "site/other/lib")
    shutil.rmtree(system)
    assert answer(first, tmp_path / "site") == "42"


def test_a_later_libnsl_is_no_part_of_glibc(tmp_path, system):
    wheel = wheel_needing(tmp_path, flags=[binaries.library(system / "libnsl.so.9")])
    output, _ = bundle(wheel, tmp_path / "out", f"--library-path={system}")
    assert bundled(output) == ["libnsl.so.9"]


def test_a_program_finds_torch_s_libgomp(tmp_path, system):
    gomp = binaries.library(system / "libgomp.so.1", *calling("gomp", add=7))
    program = binaries.compile_c(tmp_path / "tool", *calling("main", gomp))
    wheel = wheel_needing(tmp_path, more={"acme/tool": program}, metadata="Requires-Dist: torch\n")
    site = wheels.unpack(bundle(wheel, tmp_path / "out")[0], tmp_path / "site")
    shutil.copytree(system, site / "torch/lib")
    (site / "acme/tool").chmod(0o755)
    assert run(site / "acme/tool", env={}, check=False).returncode == 7


def test_needed_edits_come_first(tmp_path, system):
    chain(system)
    old = binaries.library(tmp_path / "old/libouter.so.0", *calling("outer"))
    options = [f"--library-path={system}", "--replace-needed=libouter.so.0=libouter.so.1"]
    output, _ = bundle(wheel_needing(tmp_path, old), tmp_path / "out", *options)
    assert answer(output, tmp_path / "site") == "42"


def test_only_a_library_of_the_right_cpu_is_taken(tmp_path, system):
    inner = binaries.library(system / "libinner.so", *calling("inner", add=5))
    content = inner.read_bytes()
    (tmp_path / "arm").mkdir()
    (tmp_path / "arm/libinner.so").write_bytes(content[:18] + b"\xb7\0" + content[20:])
    (tmp_path / "text").mkdir()
    (tmp_path / "text/libinner.so").write_text("INPUT(libinner.so.1)")
    wheel = wheel_needing(tmp_path, inner)
    wrong = [f"--library-path={tmp_path / name}" for name in ("arm", "text")]
    line = refused(wheel, *wrong)
    assert "acme/core.so needs libinner.so, and none was found for x86_64. Looked in" in line
    assert f"{tmp_path}/text, /lib/x86_64-linux-gnu" in line
    assert "arm/libinner.so is for aarch64. " in line
    assert "text/libinner.so is not a shared library. Pass its folder with --library-path" in line
    output, _ = bundle(wheel, tmp_path / "good", *wrong, f"--library-path={system}")
    assert answer(output, tmp_path / "site") == "5"


def test_a_build_that_lacks_the_symbol_versions_is_refused(tmp_path, system):
    for folder, version in [(system, "INNER_2"), (tmp_path / "older", "INNER_1")]:
        (script := tmp_path / "versions").write_text(f"{version} {{ global: inner; }};")
        flag = f"-Wl,--version-script={script}"
        binaries.library(folder / "libinner.so", *calling("inner"), flag)
    wheel = wheel_needing(tmp_path, system / "libinner.so")
    line = refused(wheel, f"--library-path={tmp_path}/older")
    assert f"needs version INNER_2 of libinner.so, which {tmp_path}/older/libinner.so lacks" in line


def test_what_others_provide_is_never_bundled(tmp_path, system):
    providers = {
        "libc10.so": "a required package",
        "libcuda.so.1": "the GPU driver",
        "libcudnn.so.9": "a required package",
        "libgomp.so.1": "a required package",
        "libmine.so.3": "users",
        "libpython3.11.so.1.0": "Python",
    }
    libraries = [binaries.library(system / name) for name in providers]
    wheel = wheel_needing(tmp_path, flags=libraries, metadata="Requires-Dist: torch\n")
    options = [f"--library-path={system}", "--exclude=libmine.so.*"]
    output, summary = bundle(wheel, tmp_path / "out", *options)
    assert wheels.names(output)[:2] == ["acme/core.so", "acme-1.0.dist-info/METADATA"]
    for name, provider in providers.items():
        assert f"left {name} to {provider}\n" in summary
    core = binaries.dynamic(wheels.unpack(output, tmp_path / "site") / "acme/core.so")
    assert set(providers) - set(core.needed) == {"libpython3.11.so.1.0"}
    assert "$ORIGIN/../torch/lib" in core.runpath


def test_libgomp_is_bundled_without_torch_and_torch_itself_never(tmp_path, system):
    source = "#include <omp.h>\nint answer(void) { return omp_get_num_procs() > 0; }"
    core = binaries.library(tmp_path / "core.so", source, "-fopenmp")
    wheel = wheels.make_wheel(tmp_path, "acme", "1.0", {"acme/core.so": core})
    output, _ = bundle(wheel, tmp_path / "good")
    assert bundled(output) == ["libgomp.so.1.0.0"]
    assert answer(output, tmp_path / "site") == "1"
    wheel = wheel_needing(tmp_path, flags=[binaries.library(system / "libc10.so")])
    assert "libc10.so is part of torch" in refused(wheel, f"--library-path={system}")


def test_a_bundled_library_finds_a_sibling_package_s(tmp_path, system):
    cudnn = binaries.library(system / "libcudnn.so.9", *calling("cudnn", add=9))
    outer = binaries.library(system / "libouter.so", *calling("outer", cudnn))
    wheel = wheel_needing(tmp_path, outer, metadata="Requires-Dist: nvidia-cudnn-cu12\n")
    output, _ = bundle(wheel, tmp_path / "out", f"--library-path={system}")
    assert bundled(output) == ["libouter.so"]
    (folder := tmp_path / "site/nvidia/cudnn/lib").mkdir(parents=True)
    shutil.move(cudnn, folder)
    assert answer(output, tmp_path / "site") == "9"


def test_the_tag_is_the_lowest_true_one_or_the_one_that_is_asked_for(tmp_path, system):
    wheel = wheel_needing(tmp_path, binaries.library(system / "libinner.so", NEW_GLIBC))
    found = f"--library-path={system}"

    def tag(name, *options, **how):
        output, _ = bundle(wheel, tmp_path / name, found, *options, **how)
        platform = output.stem.split("-")[-1]
        assert wheels.headers(output, "WHEEL").get_all("Tag") == [f"py3-none-{platform}"]
        return platform

    assert tag("a") == tag("b", "--plat=auto") == "manylinux_2_26_x86_64"
    assert tag("c", "--plat=manylinux_2_28_x86_64") == "manylinux_2_28_x86_64"
    assert tag("d", env={"AUDITWHEEL_PLAT": "manylinux_2_34_x86_64"}) == "manylinux_2_34_x86_64"
    line = refused(wheel, found, "--plat=manylinux2014_x86_64")
    assert "libinner.so needs getrandom of GLIBC_2.25, which manylinux_2_17_x86_64 does not" in line
    line = refused(wheel, found, "--plat=manylinux_2_28_aarch64")
    assert "its native files are for x86_64, so it cannot be manylinux_2_28_aarch64" in line


def test_plat_without_bundle_is_proved_too(tmp_path, system):
    wheel = wheel_needing(tmp_path, chain(system))
    options = [wheel, "--plat=manylinux2014_x86_64"]
    assert "Pass --bundle" in refusal("repair", *options, "-w", tmp_path / "out")
    output = rewritten("repair", options[0], tmp_path / "out", options[1], "--exclude=libouter*")
    assert output.stem.endswith("-manylinux2014_x86_64.manylinux_2_17_x86_64")


def test_a_program_outside_site_packages_is_refused(tmp_path, system):
    source, outer = calling("main", chain(system))
    program = binaries.compile_c(tmp_path / "tool", source, outer, f"-Wl,-rpath,{system}")
    wheel = wheel_needing(tmp_path, more={"acme-1.0.data/scripts/tool": program})
    assert "scripts/tool needs libouter.so.1, but is installed outside" in refused(wheel)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--library-path=."], "--library-path needs --bundle"),
        (["--exclude=libx.so"], "--exclude needs --bundle or --plat"),
        (["--bundle", "--library-path=/nowhere"], "/nowhere is not a folder"),
        (["--bundle", "--plat=linux_x86_64"], "is not a tag such as manylinux_2_28_x86_64"),
        (["--bundle", "--platform-tag=linux_x86_64"], "use --plat alone"),
    ],
)
def test_wrong_usage(tmp_path, options, message):
    assert message in refusal("repair", "a.whl", "-w", tmp_path, *options, status=2)
