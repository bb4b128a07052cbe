"""The command works, with no false error, on the lowest versions that pyproject.toml allows."""

import json
import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from tests.audit import forms
from tests.audit.auditing import PYTHON, Tree, passes
from tests.support import runfiles, wheels
from tests.support.process import run

FLOORS = runfiles.files("floors")
METADATA = b"""2.5
Import-Name: p
License-Expression: MIT
Author-email: A <a@example.com>
Home-page: https://example.com
Classifier: Programming Language :: Python :: 3.15
Requires-Dist: numpy; extra == "all"
Description: *Text*
"""


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return wheels.Environment(tmp_path_factory.mktemp("floors")).install(*FLOORS)


def mlwheel(environment, *arguments):
    variables = {"PYTHONPATH": str(runfiles.CHECKOUT / "tools")}
    return run(environment.python, "-B", "-m", "mlwheel", *arguments, env=variables).stdout


def audit(environment, wheel):
    (found,) = json.loads(mlwheel(environment, "audit", "--json", "--pypi", wheel))
    return found


def test_the_pins_are_the_floors():
    project = tomllib.loads((runfiles.CHECKOUT / "pyproject.toml").read_text())["project"]
    pinned = dict(parse_wheel_filename(wheel.name)[:2] for wheel in FLOORS)
    for requirement in map(Requirement, project["dependencies"]):
        (floor,) = requirement.specifier
        assert pinned[canonicalize_name(requirement.name)] == Version(floor.version)


def test_the_version_is_the_module_s_and_needs_no_installed_metadata(environment):
    module = (runfiles.CHECKOUT / "MODULE.bazel").read_text()
    version = re.search(r'^module\([^)]*\bversion = "(.*?)"', module, re.MULTILINE)[1]
    assert mlwheel(environment, "--version") == f"mlwheel {version}\n"


def test_the_newest_metadata(environment, tmp_path):
    wheel = forms.make(tmp_path, **forms.replaced("METADATA", b"2.1\n", METADATA))
    assert passes(audit(environment, wheel))


def test_an_extension_that_needs_libmvec_before_and_after_a_repair(environment, tmp_path):
    tree = Tree(tmp_path)
    source = "void PyLong_FromLong(); void PyInit_m() { PyLong_FromLong(); }"
    tree.library("p/m.abi3.so", source, "-Wl,--no-as-needed", "-lmvec")
    wheel = tree.wheel(f"{PYTHON}-abi3-manylinux_2_28_x86_64")
    mlwheel(environment, "repair", wheel, "-o", tmp_path / "out", "--add-runpath=p/lib")
    for each in (wheel, tmp_path / "out" / wheel.name):
        assert passes(audit(environment, each))
