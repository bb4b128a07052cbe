"""Wheels of targets that other rules made: what ships, what it binds to, and its tags."""

import json

import pytest

from tests.support import runfiles, wheels


def findings(name):
    (report,) = (path for path in runfiles.files(f"{name}_report") if path.suffix == ".json")
    return [f"{f['check']}: {f['message']}" for f in json.loads(report.read_text())["findings"]]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("headers", "compiled with the headers of cp312, and the wheel is tagged cp311-cp311"),
        ("stated", "compiled with the headers of cp311, and the wheel is tagged cp312-cp312"),
        ("newer", "compiled with Py_LIMITED_API for 3.11, and the wheel is tagged cp39-abi3"),
    ],
)
def test_the_tags_are_held_to_what_was_compiled(name, cause):
    (finding,) = findings(name)
    assert finding.startswith(f"python-abi: it was {cause}")


def test_a_plain_name_that_was_compiled_for_the_limited_api_is_abi3(tmp_path):
    wheel = runfiles.file("limited_wheel")
    assert "-cp311-abi3-" in wheel.name
    environment = wheels.Environment(tmp_path).install(wheel)
    assert environment.evaluate("from p import _plain", "_plain.value()") == 2


def test_a_name_does_not_prove_the_limited_api():
    (finding,) = findings("named")
    assert "not all its sources are compiled with -DPy_LIMITED_API" in finding


def test_a_library_that_a_rule_renames_ships_once(tmp_path):
    wheel = runfiles.file("renamed_wheel")
    assert wheels.package_files(wheel) == ["p/_renamed.so"]
    environment = wheels.Environment(tmp_path).install(wheel)
    assert environment.evaluate("from p import _renamed", "_renamed.value()") == 4


def test_a_package_that_cannot_import_itself():
    (finding,) = findings("deep_package")
    assert "it imports w.part, and the wheel has w only below bindings/" in finding
    assert findings("reachable_package") == []


def test_a_prefix_without_its_slash():
    module, prefix = sorted(findings("glued"))
    assert module.startswith("exports: it does not export PyInit_re2_ours")
    assert prefix.startswith("imports: `add_path_prefix` is 're2', which is glued to each name")


@pytest.mark.parametrize("name", ["both", "bundled", "copied"])
def test_a_module_gets_the_library_that_it_was_linked_to(tmp_path, name):
    environment = wheels.Environment(tmp_path).install(runfiles.file(f"{name}_wheel"))
    assert environment.evaluate("from p import _real", "_real.value()") == 5
    assert findings(name) == []


@pytest.mark.parametrize(
    ("name", "members"),
    [
        ("copied", ["p/_real.so", "p/copy/libk.so"]),
        ("driver", ["p/_driver.so"]),
        ("listed_driver", ["p/_driver.so"]),
        ("provided", ["p/_vendor.so"]),
        ("installed", ["p/versions.py"]),
    ],
)
def test_what_comes_from_elsewhere_does_not_ship(name, members):
    assert wheels.package_files(runfiles.file(f"{name}_wheel")) == members
    assert findings(name) == []
