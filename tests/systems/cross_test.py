"""The rules build for Windows and macOS."""

import json
import os
import re
import shutil
import time

import pefile
import pytest

from tests.support import wheels
from tests.systems import cross_project
from tests.systems.making import assert_signed, imported, load_commands, tool


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    with cross_project.workspace(tmp_path_factory.mktemp("cross")) as started:
        yield started


def outputs(workspace, target, folder, *flags):
    """Copies of the wheels, by their tags. The audit may warn only of a DLL outside any folder."""
    printed = workspace.bazel("build", target, "--output_groups=+audit", *flags).stderr
    built = [workspace.folder / name for name in re.findall(r"^  (bazel-bin/.*)", printed, re.M)]
    reports = [json.loads(path.read_text()) for path in built if path.suffix == ".json"]
    folder.mkdir(parents=True, exist_ok=True)
    copies = [shutil.copyfile(path, folder / path.name) for path in built if path.suffix == ".whl"]
    for report, wheel in zip(reports, copies, strict=True):
        exposed = [name for name in wheels.names(wheel) if re.fullmatch(r"[^/]*\.dll", name)]
        assert [(one["check"], one["file"]) for one in report["findings"]] == [
            ("archive", name) for name in exposed
        ]
    return {path.stem.split("-", 2)[2]: path for path in copies}


def plain(workspace, name, platform, folder):
    flags = f"--platforms=//toolchains:{platform}", "--macos_minimum_os=12.0"
    (wheel,) = outputs(workspace, f"//plain:{name}_wheel", folder, *flags).values()
    wheels.validate(wheel)
    return wheel


@pytest.fixture(scope="module")
def matrix(workspace, tmp_path_factory):
    flag = "--macos_minimum_os=12.0"
    built = outputs(workspace, "//tally:matrix", tmp_path_factory.mktemp("matrix"), flag)
    # The GitHub workflow installs these on the real systems.
    for wheel in built.values():
        shutil.copy(wheel, os.environ["TEST_UNDECLARED_OUTPUTS_DIR"])
    return built


def exported(path):
    if path.suffix in (".dll", ".pyd"):
        return re.findall(r"Name: (\S+)", tool("llvm-readobj", "--coff-exports", path))
    return re.findall(r"0x\w+ +_(\S+)", tool("llvm-objdump", "--macho", "--exports-trie", path))


def test_the_matrix_derives_each_system_s_tag(matrix):
    platforms = ["macosx_12_0_arm64", "macosx_12_0_x86_64", "win_amd64"]
    assert sorted(matrix) == [f"cp311-cp311-{platform}" for platform in platforms]
    for wheel in matrix.values():
        wheels.validate(wheel)


def test_the_wheel_for_windows(matrix, tmp_path):
    wheel = matrix["cp311-cp311-win_amd64"]
    names = ["__init__.py", "_primes.pyd", "libtally.dll"]
    assert sorted(wheels.package_files(wheel)) == [f"mathkit/{name}" for name in names]
    package = wheels.unpack(wheel, tmp_path) / "mathkit"
    assert {"libtally.dll", "python311.dll"} <= set(imported(package / "_primes.pyd"))
    assert exported(package / "_primes.pyd") == ["PyInit__primes"]
    assert "_ZN5tally7countedEy" in exported(package / "libtally.dll")
    for name in names[1:]:
        header = pefile.PE(package / name, fast_load=True).FILE_HEADER
        assert (header.NumberOfSymbols, header.TimeDateStamp) == (0, 0)


@pytest.mark.parametrize("cpu", ["arm64", "x86_64"])
def test_the_wheel_for_macos(matrix, tmp_path, cpu):
    wheel = matrix[f"cp311-cp311-macosx_12_0_{cpu}"]
    names = ["mathkit.libs/libtally.dylib", "mathkit/__init__.py", "mathkit/_primes.so"]
    assert sorted(wheels.package_files(wheel)) == names
    library, _, own = (wheels.unpack(wheel, tmp_path / "site") / name for name in names)
    system = ["/usr/lib/libSystem.B.dylib", "/usr/lib/libc++.1.dylib"]
    commands = load_commands(own)
    assert sorted(commands["LC_LOAD_DYLIB"]) == [*system, f"@loader_path/../{names[0]}"]
    assert (commands["LC_RPATH"], commands["LC_ID_DYLIB"]) == ([], ["@rpath/_primes.so"])
    assert load_commands(library)["LC_ID_DYLIB"] == ["@rpath/libtally.dylib"]
    assert exported(own) == ["PyInit__primes"]
    symbols = tool("llvm-nm", "-m", own)
    assert "__ZN5tally7countedEm (from libtally)" in symbols
    assert "non-external" not in symbols
    loose = re.findall(r"(\S+) \(dynamically looked up\)", symbols)
    assert {name.lstrip("_")[:2] for name in loose} == {"Py"}
    for path in (library, own):
        assert assert_signed(path, tmp_path) == ([cpu] if cpu == "arm64" else [])
        assert "minos 12.0" in tool("llvm-objdump", "--macho", "--private-headers", path)


@pytest.mark.parametrize(
    ("platform", "every", "some"),
    [
        ("windows", "kit.libs/liball-1.dll", "kit.libs/libsome.dll"),
        ("msvc", "kit.libs/liball-1.dll", "kit.libs/libsome.dll"),
        ("macos_arm64", "kit.libs/liball.1.dylib", "kit.libs/libsome.dylib"),
    ],
)
def test_exports_mean_what_they_do_for_linux(workspace, tmp_path, platform, every, some):
    site = wheels.unpack(plain(workspace, "kit", platform, tmp_path), tmp_path / "site")

    def names(library):
        demangler = "llvm-undname" if platform == "msvc" else "llvm-cxxfilt"
        text = tool(demangler, *exported(site / library), check=False)
        return set(re.findall(r"(?:^| )([a-z]+::[a-z]+|by_name|run|secret|unused)\b", text, re.M))

    assert names(every) == {"run", "state::calls", "state::next"}
    assert names(some) == {"by_name", "shown::number", "shown::ten"}


@pytest.mark.parametrize(
    ("target", "platform", "names"),
    [
        ("listed", "windows", ["by_name"]),
        ("listed", "msvc", ["by_name"]),
        ("wrapper", "macos_arm64", ["only_arm64"]),
        ("wrapper", "macos_x86_64", ["only_x86_64"]),
    ],
)
def test_exports_by_a_def_file_or_of_a_universal_archive(workspace, target, platform, names):
    flag = f"--platforms=//toolchains:{platform}"
    assert exported(workspace.build(f"//plain:{target}", flag)) == names


def test_a_debug_build_names_its_pdb_file_without_a_path(workspace):
    dll = workspace.build("//plain:some", "--platforms=//toolchains:msvc", "-c", "dbg")
    assert "PDBFileName: libsome.pdb" in tool("llvm-readobj", "--coff-debug-directory", dll)


@pytest.mark.parametrize("platform", ["windows", "msvc"])
def test_a_link_for_windows_does_not_read_the_clock(workspace, tmp_path, platform):
    first = plain(workspace, "alone", platform, tmp_path / "first")
    assert sorted(wheels.package_files(first)) == ["alone.pyd", "liball-1.dll"]
    workspace.bazel("clean")
    time.sleep(1)
    assert plain(workspace, "alone", platform, tmp_path).read_bytes() == first.read_bytes()


@pytest.mark.parametrize(
    ("name", "platform", "files"),
    [
        ("ordinary", "msvc", "kit/_ordinary.pyd kit/answer.dll kit/own.dll libsome.dll"),
        (
            "ordinary",
            "macos_arm64",
            "kit/_ordinary.so libsome.dylib "
            "ordinary.libs/libanswer.3.dylib ordinary.libs/libown.dylib",
        ),
        ("program", "windows", "kit/bin/libsome.dll kit/bin/tool.exe"),
        ("program", "macos_arm64", "kit/bin/tool program.libs/libsome.dylib"),
    ],
)
def test_linked_libraries_move_and_listed_ones_stay(workspace, tmp_path, name, platform, files):
    wheel = plain(workspace, name, platform, tmp_path)
    assert set(wheels.package_files(wheel)) == {"kit/__init__.py", *files.split()}


@pytest.mark.parametrize(
    ("platform", "files"),
    [
        ("msvc", "kit.libs/answer.dll kit.libs/own.dll kit/_ordinary.pyd libsome.dll"),
        (
            "macos_arm64",
            "kit/.dylibs/libanswer.dylib kit/.dylibs/libown.dylib kit/_ordinary.so libsome.dylib",
        ),
    ],
)
def test_bundling_takes_what_is_linked_to_from_any_repository(workspace, tmp_path, platform, files):
    wheel = plain(workspace, "bundled", platform, tmp_path)
    names = {re.sub(r"-[0-9a-f]{8}", "", name) for name in wheels.package_files(wheel)}
    assert names == {"kit/__init__.py", *files.split()}
    site = wheels.unpack(wheel, tmp_path / "site")
    assert "@vendor//:d" in next(site.glob("*/sboms/*")).read_text()
    for path in [*site.glob("kit/.dylibs/*"), *site.glob("kit/*.so")]:
        assert assert_signed(path, tmp_path) == ["arm64"]


def test_layouts_lead_to_other_packages(workspace, tmp_path):
    site = wheels.unpack(plain(workspace, "sibling", "macos_arm64", tmp_path), tmp_path / "mac")
    assert load_commands(site / "kit/_ordinary.so")["LC_RPATH"] == ["@loader_path/../vendor/lib"]
    site = wheels.unpack(plain(workspace, "torch", "msvc", tmp_path), tmp_path / "windows")
    assert "../torch/lib" in (site / "kit/__init__.py").read_text()


def test_an_edit_to_a_python_file_leaves_the_native_files_cached(workspace):
    target, flag = "//plain:kit_wheel", "--platforms=//toolchains:macos_arm64"
    workspace.build(target, flag)
    workspace.write({"plain/kit/__init__.py": "edited = True"})
    printed = workspace.bazel("build", target, flag, "--subcommands").stderr
    workspace.write({"plain/kit/__init__.py": ""})
    assert "action 'Assembling" in printed
    assert "action 'Packing" not in printed


def test_without_stripping_a_mach_o_file_keeps_its_symbols(workspace, tmp_path):
    site = wheels.unpack(plain(workspace, "unstripped", "macos_arm64", tmp_path), tmp_path / "site")
    assert "definition" in tool("llvm-nm", site / "alone.so")
    assert assert_signed(site / "alone.so", tmp_path) == ["arm64"]


def test_the_python_dll_goes_with_the_tag(workspace, tmp_path):
    dlls = {
        tag: [name for name in imported(site / "alone.pyd") if name.startswith("python")]
        for tag, wheel in outputs(workspace, "//plain:pythons", tmp_path).items()
        for site in [wheels.unpack(wheel, tmp_path / tag)]
    }
    assert dlls == {
        "cp311-abi3-win_amd64": ["python3.dll"],
        "cp314-cp314t-win_amd64": ["python314t.dll"],
    }


@pytest.mark.parametrize(
    ("target", "platform", "flags", "tag"),
    [
        ("alone", "macos_arm64", [], "cp311-cp311-macosx_13_0_arm64"),
        ("alone", "macos_arm64", ["--macos_minimum_os=10.14"], "cp311-cp311-macosx_11_0_arm64"),
        ("alone", "macos_x86_64", ["--macos_minimum_os=10.14"], "cp311-cp311-macosx_10_14_x86_64"),
        (
            "alone",
            "macos_arm64",
            ["--linkopt=--target=arm64-apple-macosx14.2"],
            "cp311-cp311-macosx_14_0_arm64",
        ),
        ("forced", "mixed", [], "cp311-cp311-win_arm64"),
        ("pure", "msvc", [], "py3-none-any"),
    ],
)
def test_tags(workspace, target, platform, flags, tag):
    wheel = workspace.build(
        f"//plain:{target}_wheel", f"--platforms=//toolchains:{platform}", *flags
    )
    assert wheel.name == f"{target}-1-{tag}.whl"


@pytest.mark.parametrize("platform", ["windows", "msvc"])
def test_a_second_copy_of_a_dll_s_variable_is_refused(workspace, platform):
    flag = f"--platforms=//toolchains:{platform}"
    message = (
        "there would be two of state::calls, from //plain:state: one here, and one in liball-1"
    )
    assert message in workspace.error("//plain:reads", flag)
    assert workspace.build("//plain:may_read", flag).name == "reads_.pyd"


@pytest.mark.parametrize(
    ("target", "platform", "message"),
    [
        ("loose_wheel", "macos_arm64", "[undefined-symbols] loose.so: it uses missing(), which"),
        ("unmarked_wheel", "macos_arm64", "PyInit_unmarked"),
        ("misspelt", "macos_arm64", "libmisspelt.dylib is to export bye_name, which its code"),
        ("misspelt", "msvc", "libmisspelt.dll is to export bye_name, which its code"),
        ("reads_local", "windows", "there would be two of depth, from //plain:local"),
        ("some", "mixed", "use one whose `compiler` is clang-cl or msvc-cl"),
        ("loose", "mixed", "has no Python headers for this Python and CPU"),
        ("forgetful_wheel", "msvc", "List it in the wheel's `deps`"),
        ("forgetful_wheel", "macos_arm64", "List it in the wheel's `deps`"),
        ("kernels_wheel", "msvc", "no file has code for sm_90"),
        ("bitcode", "windows", "it is compiled for link-time optimisation"),
    ],
)
def test_what_would_not_load_fails_the_build(workspace, target, platform, message):
    assert message in workspace.error(f"//plain:{target}", f"--platforms=//toolchains:{platform}")


@pytest.mark.parametrize(("platform", "system"), [("msvc", "Windows"), ("macos_arm64", "macOS")])
@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("gpu", "CUDA is supported only for Linux"),
        ("ops", "torch has native code, and such a package can be pinned only for Linux"),
        ("variants", "build only for Linux so far, and the target is {}"),
        ("removing_wheel", "`remove_needed` does not work for {}"),
        ("mistagged_wheel", "the wheel's native code is for {}"),
    ],
)
def test_what_is_only_for_linux_fails_in_analysis(workspace, target, message, platform, system):
    flags = f"--platforms=//toolchains:{platform}", "--nobuild"
    assert message.format(system) in workspace.error(f"//plain:{target}", *flags)


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    # Imported here, since only the target that runs these tests has Windows' Python.
    from tests.systems.wine import started

    with started(tmp_path_factory.mktemp("wine")) as running:
        yield running


def test_under_wine_the_example_computes_and_catches(wine, matrix, tmp_path):
    code = """
import mathkit
try:
    mathkit._primes.report()
except RuntimeError as error:
    print(error, mathkit.primes_below(10), mathkit._primes.report())
"""
    site = wine.install(tmp_path / "site", matrix["cp311-cp311-win_amd64"])
    assert wine.python("-c", code, site=site).stdout.strip() == "none yet [2, 3, 5, 7] 4 primes"


@pytest.mark.parametrize("platform", ["windows", "msvc"])
def test_under_wine_two_extensions_share_one_library(wine, workspace, tmp_path, platform):
    built = [plain(workspace, name, platform, tmp_path) for name in ("kit", "alone")]
    site = wine.install(tmp_path / "site", *built)
    code = "from kit import _one; from kit.sub import _two; print(_one.value, _two.value)"
    assert wine.python("-c", code, site=site).stdout.split() == ["111", "2"]
    assert wine.python("-c", "import alone; print(alone.value)", site=site).stdout.strip() == "1"

    (site / "kit/__init__.py").write_text("")
    assert "DLL load failed" in wine.python("-c", code, site=site, check=False).stderr


def test_under_wine_the_files_of_bazel_s_own_rules_run(wine, workspace, tmp_path):
    site = wine.install(tmp_path / "one", plain(workspace, "ordinary", "msvc", tmp_path))
    code = "from kit._ordinary import value; print(value)"
    assert wine.python("-c", code, site=site).stdout.strip() == "142"

    site = wine.install(tmp_path / "other", plain(workspace, "program", "windows", tmp_path))
    code = "import kit, subprocess; print(subprocess.call(kit.__path__[0] + '/bin/tool.exe'))"
    assert wine.python("-c", code, site=site).stdout.strip() == "100"


def test_under_wine_a_bundled_library_a_sibling_s_and_a_second_name(wine, workspace, tmp_path):
    code = "from kit._ordinary import value; print(value)"
    site = wine.install(tmp_path / "bundled", plain(workspace, "bundled", "msvc", tmp_path))
    assert wine.python("-c", code, site=site).stdout.strip() == "142"

    site = wine.install(tmp_path / "sibling", plain(workspace, "sibling", "msvc", tmp_path))
    (site / "vendor/bin").mkdir(parents=True)
    shutil.copy(workspace.folder / "plain/vendor/answer.dll", site / "vendor/bin")
    assert wine.python("-c", code, site=site).stdout.strip() == "142"

    site = wine.install(tmp_path / "names", plain(workspace, "two_names", "msvc", tmp_path))
    assert wine.python("-c", "import uses; print(uses.value)", site=site).stdout.strip() == "1"
