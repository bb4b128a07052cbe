"""Installed stubs, as mypy reads them."""

import re
import sys

import pytest

from mlwheel.frontends.run import generate_stubs
from tests.support import binaries, runfiles, wheels
from tests.support.process import run


def installed(name, folder):
    wheels.validate(runfiles.file(name))
    return wheels.Environment(folder / "venv").install(runfiles.file(name))


def mypy(environment, folder, *arguments):
    command = [sys.executable, "-m", "mypy", "--python-executable", environment.python]
    return run(*command, "--no-silence-site-packages", *arguments, cwd=folder, check=False).stdout


@pytest.mark.parametrize(
    ("wheel", "module", "stubs"),
    [
        ("top", "_shapes", ["_shapes-stubs/__init__.pyi", "_shapes-stubs/lines.pyi"]),
        (
            "inside",
            "space.own.libs._shapes",
            [
                "space/own/libs/_shapes/__init__.pyi",
                "space/own/libs/_shapes/lines.pyi",
                "space/own/py.typed",
            ],
        ),
        (
            "circular",
            "units._shapes",
            ["units/_shapes/__init__.pyi", "units/_shapes/lines.pyi", "units/py.typed"],
        ),
    ],
)
def test_stubs_name_their_module_as_the_wheel_does(tmp_path, wheel, module, stubs):
    names = wheels.package_files(runfiles.file(wheel))
    assert [name for name in names if name.endswith((".pyi", ".typed"))] == stubs
    environment = installed(wheel, tmp_path)
    assert environment.evaluate(f"import {module} as m", "m.UNIT") == 3
    code = f"""import {module} as m
line = m.through(m.Point())
reveal_type(line)
reveal_type(m.lines.start(line))
"""
    printed = mypy(environment, tmp_path, "-c", code)
    assert re.findall(r'type is "(.*)"', printed) == [f"{module}.lines.Line", f"{module}.Point"]
    assert "Success" in printed


def test_a_loader_module_has_the_stubs_of_its_variant():
    assert "def value(" in (runfiles.file("of_variants") / "_plugin.pyi").read_text()


def test_the_other_generator_is_refused(tmp_path):
    folder = wheels.unpack(runfiles.file("pocketlib"), tmp_path / "unpacked")
    (folder / "pocketlib/__init__.py").unlink()
    command = [sys.executable, generate_stubs.__file__, "pybind11", "pocketlib/_core.so", tmp_path]
    result = run(*command, cwd=folder / "pocketlib", check=False)
    assert 'is made with nanobind, not "pybind11"' in result.stderr


def test_the_jaxlib_shaped_sample_has_its_files_moved():
    assert wheels.package_files(runfiles.file("pocketlib")) == [
        "pocketlib/__init__.py",
        "pocketlib/_core.pyi",
        "pocketlib/_core.so",
        "pocketlib/ir/__init__.py",
        "pocketlib/ir/_libs/__init__.py",
        "pocketlib/ir/_libs/_arithmetic.pyi",
        "pocketlib/ir/_libs/_arithmetic.so",
        "pocketlib/ir/arithmetic.py",
        "pocketlib/libpocket_common.so",
        "pocketlib/py.typed",
    ]


def test_its_extensions_share_one_library_and_have_types(tmp_path):
    environment = installed("pocketlib", tmp_path)
    code = "import pocketlib; from pocketlib.ir import arithmetic; arithmetic.register()"
    assert environment.evaluate(code, "pocketlib.evaluate('multiply', 6, 7)") == 42
    moved = environment.site_packages / "pocketlib/ir/_libs/_arithmetic.so"
    assert binaries.dynamic(moved).runpath == ["$ORIGIN/../.."]

    printed = mypy(environment, tmp_path, "-c", f"{code}; pocketlib.evaluate(1, 2, 3)")
    assert '"evaluate" has incompatible type "int"; expected "str"' in printed
    assert "Found 1 error" in printed
