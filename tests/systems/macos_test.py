"""The command on wheels for macOS, judged by LLVM's tools and sigtool."""

import json

import pytest

from mlwheel.frontends.source_builds.finish import Finishing, finish
from mlwheel.frontends.source_builds.plan import Step
from tests.audit.auditing import only, passes, report
from tests.support import wheels
from tests.support.command import mlwheel, refusal, rewritten
from tests.systems.making import (
    ANSWER,
    MACOS,
    TWICE,
    Tree,
    assert_signed,
    load_commands,
    module,
)

BOTH = ("arm64", "x86_64")
CORE = "demo/_core.cpython-311-darwin.so"
WHOLE = module() + ANSWER


@pytest.fixture
def tree(tmp_path):
    made = Tree(tmp_path)
    made.write("demo/__init__.py")
    return made


def repaired(tree, *options, tag=MACOS):
    wheel = rewritten("repair", tree.wheel(tag), tree.folder / "out", *options)
    wheels.validate(wheel)
    assert passes(report(wheel))
    assert (
        rewritten("repair", wheel, tree.folder / "again", *options).read_bytes()
        == wheel.read_bytes()
    )
    return wheel, wheels.unpack(wheel, tree.folder / "site")


def test_a_run_path_is_inherited_by_the_libraries_below(tree):
    answer = tree.dylib("demo/lib/libanswer.dylib")
    twice = tree.dylib("demo/lib/libtwice.dylib", TWICE, answer)
    tree.dylib(CORE, module(function="twice"), twice, "-rpath", "@loader_path/lib")
    assert passes(tree.audit(tag=MACOS))


@pytest.mark.parametrize(
    ("own", "options", "check"),
    [
        ("/usr/lib/libz.1.dylib", {}, None),
        ("/opt/homebrew/lib/libz.1.dylib", {}, "needed"),
        ("@rpath/libc10.dylib", {}, "needed"),
        ("@rpath/libc10.dylib", {"requires": ["torch"]}, None),
        ("/Library/Frameworks/Python.framework/Versions/3.11/Python", {}, "libpython"),
    ],
)
def test_libraries_from_outside(tree, own, options, check):
    library = tree.dylib("../outside/liba.dylib", own=own)
    tree.dylib(CORE, module(), library)
    found = tree.audit(tag=MACOS, **options)
    assert own in only(found, check) if check else passes(found)
    tree.dylib(CORE, module(), "-weak_library", library)
    assert passes(tree.audit(tag=MACOS))


def test_the_cpus_and_the_oldest_macos_must_suit_the_tag(tree):
    tree.dylib(CORE, WHOLE, oldest="13.0")
    found = tree.audit(tag=MACOS)
    assert "its arm64 code needs macOS 13.0" in only(found, "platform-tag")
    assert found["lowest_platform_tag"] == "macosx_13_0_arm64"
    assert "Build it for x86_64" in only(
        tree.audit(tag="cp311-cp311-macosx_13_0_universal2"), "platform-tag"
    )
    tree.dylib(CORE, WHOLE, cpus=BOTH)
    assert passes(tree.audit(tag="cp311-cp311-macosx_11_0_universal2"))
    assert "its x86_64 code" in only(
        tree.audit(tag="cp311-cp311-macosx_10_9_universal2"), "platform-tag"
    )
    assert "only cp311 imports" in only(
        tree.audit(tag="cp312-cp312-macosx_11_0_arm64"), "python-abi"
    )


def test_the_entry_point_and_names_that_the_file_system_merges(tree):
    tree.dylib(CORE, module("other") + ANSWER)
    assert "It has PyInit_other" in only(tree.audit(tag=MACOS), "exports")
    tree.dylib(CORE, WHOLE)
    tree.write("demo/aux.py")
    tree.write("demo/\u00e9.txt", "one")
    tree.write("demo/E\u0301.txt", "two")
    assert "on macOS it is the same file as" in only(tree.audit(tag=MACOS), "archive")


def test_an_unsigned_or_changed_file_is_an_error_and_a_repair_signs_it(tree):
    path = tree.dylib(CORE, WHOLE)
    path.write_bytes(path.read_bytes().replace(b"value", b"VALUE"))
    assert "changed after it was signed" in only(tree.audit(tag=MACOS), "signature")
    tree.dylib("demo/libplain.dylib", ANSWER, "-no_adhoc_codesign")
    assert [f["check"] for f in tree.audit(tag=MACOS)["findings"]] == ["signature"] * 2
    _, site = repaired(tree)
    for name in (CORE, "demo/libplain.dylib"):
        assert assert_signed(site / name, tree.folder) == ["arm64"]


def test_our_signature_is_byte_for_byte_the_one_that_the_linker_writes(tree):
    path = tree.dylib(CORE, WHOLE)
    theirs = path.read_bytes()
    path.write_bytes(theirs[:-32] + bytes(32))
    assert (repaired(tree)[1] / CORE).read_bytes() == theirs


def test_a_real_signature_is_announced_before_it_is_replaced(tree):
    path = tree.dylib(CORE, WHOLE, "-rpath", "/x/bazel-out/y")
    content = bytearray(path.read_bytes())
    flags = content.index(b"\xfa\xde\x0c\x02") + 12
    content[flags : flags + 4] = bytes(4)
    path.write_bytes(content)
    first = mlwheel("repair", tree.wheel(MACOS), "-o", tree.folder / "out").stdout.splitlines()[0]
    assert first.startswith(f"warning: {CORE} has its maker's signature, which the edit voids")


def test_a_wheel_as_bazel_leaves_it_is_repaired(tree):
    own = "bazel-out/darwin_arm64-opt/bin/libanswer.dylib"
    library = tree.dylib("demo/lib/libanswer.dylib", own=own)
    paths = ["-rpath", "@loader_path/../_solib_darwin_arm64/x", "-rpath", "@loader_path/kept"]
    tree.dylib(CORE, module(), library, *paths)
    assert {f["check"] for f in tree.audit(tag=MACOS)["findings"]} == {"needed", "search-path"}
    wheel, site = repaired(tree)
    found = load_commands(site / CORE)
    assert found["LC_LOAD_DYLIB"] == ["@loader_path/lib/libanswer.dylib"]
    assert found["LC_RPATH"] == ["@loader_path/kept"]
    assert load_commands(site / "demo/lib/libanswer.dylib")["LC_ID_DYLIB"] == [
        "@rpath/libanswer.dylib"
    ]
    assert "- RPATH @loader_path/../_solib" in mlwheel("diff", tree.wheel(MACOS), wheel).stdout


def test_a_layout_and_edits_of_the_needed_libraries(tree):
    tree.dylib(CORE, module(), tree.dylib("../outside/libold.dylib"))
    options = ["--replace-needed=@rpath/libold.dylib=@rpath/libc10.dylib", "--layout=torch"]
    wheel = rewritten(
        "repair",
        tree.wheel(MACOS),
        tree.folder / "out",
        *options,
        "--add-needed=/usr/lib/libz.dylib",
    )
    found = load_commands(wheels.unpack(wheel, tree.folder / "site") / CORE)
    assert found["LC_LOAD_DYLIB"] == ["@rpath/libc10.dylib", "/usr/lib/libz.dylib"]
    assert found["LC_RPATH"] == ["@loader_path/../torch/lib"]


@pytest.mark.parametrize(
    ("cpus", "ending", "signed"),
    [
        (("arm64",), "arm64", ["arm64"]),
        (("x86_64",), "x86_64", []),
        (BOTH, "universal2", ["arm64"]),
    ],
)
def test_bundling_follows_needs_and_raises_the_tag(tree, cpus, ending, signed):
    outside = tree.folder / "outside"
    answer = tree.dylib("../outside/deep/libanswer.dylib", cpus=cpus, oldest="12.0")
    twice = tree.dylib(
        "../outside/libtwice.dylib", TWICE, answer, "-rpath", "@loader_path/deep", cpus=cpus
    )
    tree.dylib(CORE, module(function="twice"), twice, "-rpath", outside, cpus=cpus)
    wheel, site = repaired(tree, "--bundle", tag=f"cp311-cp311-macosx_11_0_{ending}")
    assert wheel.name == f"demo-1.0-cp311-cp311-macosx_12_0_{ending}.whl"
    assert load_commands(site / CORE) == {
        "LC_ID_DYLIB": [],
        "LC_LOAD_DYLIB": ["@loader_path/.dylibs/libtwice.dylib"] * len(cpus),
        "LC_RPATH": [],
    }
    below = load_commands(site / "demo/.dylibs/libtwice.dylib")["LC_LOAD_DYLIB"]
    assert set(below) == {"@loader_path/libanswer.dylib"}
    for path in [site / CORE, *site.glob("demo/.dylibs/*")]:
        assert assert_signed(path, tree.folder) == signed


def test_a_run_path_that_an_excluded_library_needs_stays(tree):
    libraries = [tree.dylib(f"../outside/lib{name}.dylib") for name in ("answer", "vendor")]
    tree.dylib(CORE, module(), *libraries, "-rpath", "/opt/vendor/lib")
    options = "--bundle", "--exclude=libv*", "--library-path", tree.folder / "outside"
    wheel = rewritten("repair", tree.wheel(MACOS), tree.folder / "out", *options)
    found = load_commands(wheels.unpack(wheel, tree.folder / "site") / CORE)
    assert found["LC_RPATH"] == ["/opt/vendor/lib"]


def test_each_cpu_must_find_a_copy_for_itself(tree):
    both = tree.dylib("../outside/libanswer.dylib", cpus=BOTH)
    tree.dylib(CORE, module(), both, "-rpath", "@loader_path/arm", cpus=BOTH)
    tree.dylib("demo/arm/libanswer.dylib")
    tree.dylib("demo/intel/libanswer.dylib", cpus=["x86_64"])
    tag = "cp311-cp311-macosx_11_0_universal2"
    assert "does not lead to the wheel's demo/intel/" in only(tree.audit(tag=tag), "needed")
    message = refusal("repair", tree.wheel(tag), "-o", tree.folder / "out")
    assert "no one copy is for arm64 and x86_64" in message


def test_two_names_for_one_library_stay_two(tree):
    other = tree.dylib("../outside/libanswer.dylib", own="/build/libanswer.dylib")
    tree.dylib(CORE, module(), other, tree.dylib("demo/libanswer.dylib"))
    needed = load_commands(repaired(tree)[1] / CORE)["LC_LOAD_DYLIB"]
    assert needed == ["@loader_path/libanswer.dylib", "@loader_path/./libanswer.dylib"]


def test_refusals(tree):
    library = tree.dylib("../outside/libanswer.dylib", cpus=["x86_64"])
    tree.dylib(CORE, module(), tree.dylib("../other/libanswer.dylib"), "-headerpad", "0")
    start = "repair", tree.wheel(MACOS), "-o", tree.folder / "out"
    missing = refusal(*start, "--bundle", f"--library-path={library.parent}")
    assert f"{CORE} needs @rpath/libanswer.dylib, and none was found for arm64" in missing
    assert "Link it with -Wl,-headerpad_max_install_names" in refusal(
        *start, f"--add-runpath={'x' * 99}"
    )
    assert not (tree.folder / "out").exists()


@pytest.mark.parametrize(("sdk", "is_refused"), [("11.3", False), ("12.0", True)])
def test_a_new_file_needs_a_uuid(tree, sdk, is_refused):
    tree.dylib(CORE, WHOLE, "-no_uuid", sdk=sdk)
    found = tree.audit(tag=MACOS)
    assert "it has no LC_UUID" in only(found, "loading") if is_refused else passes(found)


@pytest.mark.parametrize("sdk", ["15.0", "26.0"])
def test_a_new_file_may_have_no_library_or_run_path_twice(tree, sdk):
    tag, options = "cp311-cp311-macosx_11_0_x86_64", {"cpus": ["x86_64"]}
    libraries = [
        tree.dylib(f"../{name}.dylib", own=f"/usr/lib/{name}.dylib", **options)
        for name in ("liba", "libb")
    ]
    paths = "-rpath", "@loader_path/a", "-rpath", "@loader_path/b"
    path = tree.dylib(CORE, module(), *libraries, *paths, sdk=sdk, **options)
    path.write_bytes(path.read_bytes().replace(b"/libb.", b"/liba.").replace(b"path/b", b"path/a"))
    commands = load_commands(path)
    assert commands["LC_LOAD_DYLIB"] + commands["LC_RPATH"] == [
        *["/usr/lib/liba.dylib"] * 2,
        *["@loader_path/a"] * 2,
    ]
    found = {one["check"]: one["severity"] for one in tree.audit(tag=tag)["findings"]}
    is_new = sdk == "26.0"
    assert found == (
        {"loading": "error", "search-path": "error"} if is_new else {"search-path": "warning"}
    )


def test_no_edit_writes_a_library_twice(tree):
    a, b = (tree.dylib(f"../lib{name}.dylib", own=f"/usr/lib/lib{name}.dylib") for name in "ab")
    tree.dylib(CORE, module(), a, b)
    edit = "--replace-needed=/usr/lib/liba.dylib=/usr/lib/lib{}.dylib"
    message = refusal("repair", tree.wheel(MACOS), "-o", tree.folder / "out", edit.format("b"))
    assert "it would need /usr/lib/libb.dylib twice" in message
    site = repaired(tree, edit.format("c"), "--add-needed=/usr/lib/libc.dylib")[1]
    assert load_commands(site / CORE)["LC_LOAD_DYLIB"] == [f"/usr/lib/lib{n}.dylib" for n in "cb"]


@pytest.mark.parametrize(("name", "is_there"), [("libc++.1.dylib", True), ("libomp.dylib", False)])
def test_a_run_path_finds_what_dyld_has(tree, name, is_there):
    tree.dylib(CORE, module(), tree.dylib(f"../outside/{name}"), "-rpath", "/usr/lib")
    found = tree.audit(tag=MACOS)
    assert passes(found) if is_there else name in only(found, "needed")
    site = repaired(tree, "--bundle", f"--library-path={tree.folder}/outside")[1]
    assert [path.name for path in site.glob("demo/.dylibs/*")] == ([] if is_there else [name])
    assert load_commands(site / CORE)["LC_RPATH"] == ["/usr/lib"]


@pytest.mark.parametrize(
    ("own", "needed"),
    [
        ("/opt/llvm-openmp/lib/libomp.dylib", "/opt/llvm-openmp/lib/libomp.dylib"),
        ("/opt/homebrew/lib/libomp.dylib", "@loader_path/../torch/lib/libomp.dylib"),
    ],
)
def test_openmp_is_left_to_torch(tree, own, needed):
    tree.dylib(CORE, module(), tree.dylib("../outside/libomp.dylib", own=own))
    before = tree.wheel(MACOS, ["torch"])
    assert passes(report(before)) if own == needed else only(report(before), "needed")
    options = "--bundle", f"--library-path={tree.folder}/outside"
    after = rewritten("repair", before, tree.folder / "out", *options)
    assert passes(report(after))
    assert sorted(wheels.package_files(after)) == ["demo/__init__.py", CORE]
    site = wheels.unpack(after, tree.folder / "site")
    assert load_commands(site / CORE)["LC_LOAD_DYLIB"] == [needed]


def test_a_symbol_that_the_linker_left_open_can_be_waived(tree):
    tree.dylib(CORE, module())
    assert "it uses answer, which nothing" in only(tree.audit(tag=MACOS), "undefined-symbols")
    assert passes(tree.audit("--waive=undefined-symbols:*:answer=the host has it", tag=MACOS))


def test_a_library_s_exports_include_those_that_it_passes_on(tree):
    back = tree.dylib("demo/libback.dylib", own="@loader_path/libback.dylib")
    front = tree.dylib("demo/libfront.dylib", "", "-reexport_library", back)
    tree.dylib(CORE, module(), front, "-rpath", "@loader_path")
    assert passes(tree.audit(tag=MACOS))
    tree.dylib("demo/libback.dylib", "", own="@loader_path/libback.dylib")
    assert "libfront.dylib does not export" in only(tree.audit(tag=MACOS), "undefined-symbols")


@pytest.mark.parametrize(
    ("name", "folder"), [("libanswer", "/System/Library/Frameworks"), ("libz.1", "/usr/lib")]
)
def test_a_run_path_of_the_system_hides_no_earlier_library(tree, name, folder):
    library = tree.dylib(f"../outside/{name}.dylib")
    tree.dylib(CORE, module(), library, "-rpath", library.parent, "-rpath", folder)
    assert (repaired(tree, "--bundle")[1] / "demo/.dylibs" / library.name).exists()


def test_a_symlinked_library_searches_from_the_real_file(tree):
    answer = tree.dylib("../cellar/libanswer.dylib", own="@loader_path/libanswer.dylib")
    link = tree.path("../lib/") / "libtwice.dylib"
    link.parent.mkdir()
    link.symlink_to(tree.dylib("../cellar/libtwice.dylib", TWICE, answer, own=str(link)))
    tree.dylib(CORE, module(function="twice"), link)
    assert len(list(repaired(tree, "--bundle")[1].glob("demo/.dylibs/*"))) == 2


def test_a_library_cannot_be_bundled_for_one_cpu_and_left_to_torch_for_the_other(tree):
    tree.dylib(CORE, module(), tree.dylib("../outside/libomp.dylib", cpus=BOTH), cpus=BOTH)
    wheel = tree.wheel("cp311-cp311-macosx_11_0_universal2", ['torch; platform_machine == "arm64"'])
    options = "--bundle", f"--library-path={tree.folder}/outside", "-o", tree.folder / "out"
    assert "Make a wheel for each CPU" in refusal("repair", wheel, *options)


def test_a_repeated_symbol_table_is_refused(tree):
    path = tree.dylib(CORE, WHOLE)
    uuid, symbols = (bytes([kind, 0, 0, 0, 24, 0, 0, 0]) for kind in (0x1B, 0x2))
    path.write_bytes(path.read_bytes().replace(uuid, symbols, 1))
    assert "it repeats a load command" in only(tree.audit(tag=MACOS), "archive")


def test_a_source_build_s_wheel_is_repaired_and_audited(tree):
    tree.dylib(CORE, WHOLE, "-rpath", "@loader_path/../_solib_darwin_arm64/x")
    (folder := tree.folder / "out").mkdir()
    assert finish(
        built := tree.wheel(MACOS), Step("build", (), ()), Finishing(folder, True, True, {})
    )
    assert load_commands(wheels.unpack(folder / built.name, folder) / CORE)["LC_RPATH"] == []


def test_size_finds_the_symbols_of_each_slice(tree):
    sizes = []
    for cpus in (["arm64"], ["arm64", "x86_64"]):
        tree.dylib(CORE, WHOLE, cpus=cpus)
        (result,) = json.loads(mlwheel("size", "--json", tree.wheel(MACOS)).stdout)
        sizes.append(result["parts"]["dynamic symbols"])
    assert 0 < sizes[0] < sizes[1]
