"""What extensions share, and what they keep to themselves."""

import pytest

from tests.support import binaries, runfiles, wheels


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return wheels.Environment(tmp_path_factory.mktemp("venv")).install(runfiles.file("wheel"))


@pytest.mark.parametrize("name", ["static_a", "static_b", "shared_a", "shared_b"])
def test_only_the_entry_point_is_exported(environment, name):
    path = environment.site_packages / "registry" / f"{name}.so"
    assert binaries.exports(path) == {f"PyInit_{name}"}


def test_listed_symbols_are_exported_too(environment):
    package = environment.site_packages / "registry"
    assert binaries.exports(package / "listed.so") == {"PyInit_listed", "extra"}
    assert binaries.exports(package / "lib/libregistry.so.1") == {"_ZN8registry4NextEv"}


def test_static_copies_stay_apart_under_rtld_global(environment):
    code = """
        import os, sys
        sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
        from registry import static_a as a, static_b as b
    """
    assert environment.evaluate(code, "[a.value(), a.value(), b.value()]") == [101, 202, 101]


def test_a_shared_library_is_one_file_and_one_instance(environment):
    libraries = [name for name in wheels.names(runfiles.file("wheel")) if "libregistry" in name]
    assert libraries == ["registry/lib/libregistry.so.1"]
    code = "from registry import shared_a as a, shared_b as b"
    assert environment.evaluate(code, "[a.value(), b.value(), a.value()]") == [1, 2, 3]
