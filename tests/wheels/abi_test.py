"""The loader and the requirement of an ml_abi_extension."""

import pytest
from packaging.requirements import Requirement

from tests.support import runfiles, wheels


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    environment = wheels.Environment(tmp_path_factory.mktemp("venv"))
    return environment.install("--no-deps", runfiles.file("strict"), runfiles.file("lenient"))


@pytest.mark.parametrize(
    ("version", "strict", "lenient"),
    [
        ("1.7.9", None, None),
        ("1.8.0", 180, 180),
        ("1.8.5+local", 180, 180),
        ("1.9.0", None, 180),
        ("1.10", 1100, 1100),
        ("1.10.1", 1100, 1100),
        ("1.10.2", 1102, 1102),
        ("1.10.7", 1102, 1102),
        ("1.11.0", None, 1102),
        ("2.0.0", None, 1102),
    ],
)
def test_the_loader_and_the_requirement_accept_the_same_releases(
    environment, version, strict, lenient
):
    (environment.site_packages / "framework.py").write_text(f"__version__ = {version!r}")
    for name, expected in {"strict": strict, "lenient": lenient}.items():
        code = f"import sys; sys.dont_write_bytecode = True; import {name}; print({name}.value())"
        result = environment.run(code, check=False)
        if expected:
            assert result.stdout == f"{expected}\n"
        else:
            assert f"1.8.0, 1.10.0, 1.10.2, and framework {version} is installed" in result.stderr
        requirement = Requirement(wheels.headers(runfiles.file(name))["Requires-Dist"])
        assert requirement.name == "the-framework"
        assert (version in requirement.specifier) == bool(expected)


def test_a_framework_that_fails_to_import_is_not_called_missing(environment):
    (environment.site_packages / "framework.py").write_text("import absent_dependency")
    error = environment.run("import strict", check=False).stderr.splitlines()[-1]
    assert "framework cannot be imported (No module named 'absent_dependency')" in error
