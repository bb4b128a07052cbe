"""Extensions that ship through `binary`, and `limited_api` on ml_extension."""

import json

import pytest

from tests.support import binaries, runfiles, wheels
from tests.support.process import run


def installed(name, folder):
    return wheels.Environment(folder).install("--no-deps", runfiles.file(name))


def test_the_original_is_left_as_it_is():
    assert len(binaries.exports(runfiles.file("original"))) > 1


@pytest.mark.parametrize("name", ["beside", "far"])
def test_it_replaces_the_original_and_keeps_all_that_went_into_that(name, tmp_path):
    names = wheels.package_files(runfiles.file(name))
    assert [one for one in names if "_core" in one] == ["p/_core.so"]
    assert "p/table.txt" in names
    environment = installed(name, tmp_path)
    assert environment.evaluate("from p import _core", "_core.value()") == 4321
    file = environment.site_packages / "p/_core.so"
    assert list(binaries.exports(file)) == ["PyInit__core"]
    assert {"libdynamic.so", "libin_srcs.so"} <= set(binaries.dynamic(file).needed)


def test_the_symbols_are_kept_apart_although_a_dependency_asks_the_linker_to_strip():
    files = runfiles.file("symbols").glob(".build-id/*/*.debug")
    assert any("PyInit__core" in run("nm", file).stdout for file in files)


def test_the_binary_s_own_limited_api_gives_the_tag(tmp_path):
    assert "-cp310-abi3-" in runfiles.file("limited").name
    assert wheels.package_files(runfiles.file("limited")) == ["p/_limited.abi3.so"]
    environment = installed("limited", tmp_path)
    assert environment.evaluate("from p import _limited", "_limited.value()") == 5


def test_a_dependency_on_the_full_api_keeps_one_python_s_tag():
    assert "-cp311-cp311-" in runfiles.file("mixed").name


def test_limited_api_reaches_the_compiler_and_the_tag(tmp_path):
    assert "-cp39-abi3-" in runfiles.file("own_limited").name
    assert installed("own_limited", tmp_path).evaluate("import _own", "_own.value()") == 0x03090000


def test_each_release_gets_a_variant(tmp_path):
    assert wheels.package_files(runfiles.file("released")) == [
        "p/_plugin.py",
        "p/_plugin_1_10_0.so",
        "p/_plugin_1_8_0.so",
    ]
    environment = installed("released", tmp_path)
    for version, value in {"1.8.0": 180, "1.10.0": 1100}.items():
        (environment.site_packages / "framework.py").write_text(f"__version__ = {version!r}")
        assert environment.evaluate("from p import _plugin", "_plugin.value()") == value


@pytest.mark.parametrize("minor", [11, 12, 13])
def test_each_torch_release_gets_its_own_headers(minor, tmp_path):
    environment = installed("torched", tmp_path)
    (environment.site_packages / "torch.py").write_text(f"__version__ = '2.{minor}.0'")
    assert environment.evaluate("import _torched", "_torched.value()") == minor


def test_a_table_of_locations_places_each_file_once(tmp_path):
    files = wheels.package_files(runfiles.file("located"))
    assert files == ["p/common/libin_srcs.so", "p/inner/_a.so"]
    assert installed("located", tmp_path).evaluate("from p.inner import _a", "_a.value()") == 300


def test_the_audit_says_what_hiding_a_listed_extension_s_symbols_would_save():
    reports = {path.suffix: path.read_text() for path in runfiles.files("listed_report")}
    others = binaries.exports(runfiles.file("original")) - {"PyInit__core"}
    saved = sum(len(name) + 31 for name in others)
    assert json.loads(reports[".json"])["hiding_saves"] == {"p/_core.so": saved}
    assert f"p/_core.so would save at least {saved} bytes" in reports[".txt"]


def undefined(name):
    (report,) = (path for path in runfiles.files(name) if path.suffix == ".json")
    found = json.loads(report.read_text())["findings"]
    return [one for one in found if one["check"] == "undefined-symbols"]


def test_the_audit_looks_symbols_up_in_each_release_s_library():
    (finding,) = undefined("given_report")
    assert (finding["file"], finding["about"]) == ("p/_glued_1_8_0.so", "glue")
    assert finding["severity"] == "error"
    assert not [name for name in wheels.names(runfiles.file("given_wheel")) if "libglue" in name]


def test_what_that_library_needs_may_define_them_too():
    findings = undefined("half_given_report")
    assert [(one["severity"], one["about"]) for one in findings] == [
        ("warning", "libin_srcs.so")
    ] * 2


def test_without_that_library_the_finding_names_the_attribute():
    messages = [one["message"] for one in undefined("not_given_report")]
    assert len(messages) == 2
    assert all("`audit_libraries`" in text and "--" not in text for text in messages)
