"""The torch wheel, as readelf and installer see it, and its loader under stand-ins for torch."""

import pytest
from packaging.requirements import Requirement

from tests.support import binaries, runfiles, wheels
from tests.support.process import run

WHEEL = runfiles.file("wheel")
PACKAGE = "tpu_sync/frameworks/torch"
RELEASES = ["2_11_0", "2_12_0", "2_13_0"]


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return wheels.Environment(tmp_path_factory.mktemp("venv")).install("--no-deps", WHEEL)


def test_installer_accepts_it():
    wheels.validate(WHEEL)


def test_it_holds_a_variant_and_glue_for_each_release():
    assert wheels.package_files(WHEEL) == [
        "tpu_sync/__init__.py",
        "tpu_sync/frameworks/__init__.py",
        f"{PACKAGE}/__init__.py",
        f"{PACKAGE}/_tpu_raiden_torch.py",
        *(f"{PACKAGE}/_tpu_raiden_torch_{release}.so" for release in RELEASES),
        *(f"{PACKAGE}/libpywrap_{release}_common.so" for release in RELEASES),
        "tpu_sync/tools/__init__.py",
        "tpu_sync/tools/launcher.py",
        "tpu_sync/tools/replay",
    ]


def test_it_is_portable_by_default():
    assert WHEEL.name.endswith("-manylinux_2_28_x86_64.whl")


def test_its_command_starts_the_program(environment):
    command = environment.python.with_name("raiden-replay")
    assert run(command, "2", "1", "2", "1", "3", "2").stdout == "1 of 5 keys hit\n"
    assert "usage" in run(command, "0", "1", check=False).stderr


@pytest.mark.parametrize("release", RELEASES)
def test_a_variant_is_ready_to_ship(environment, release):
    variant = environment.site_packages / PACKAGE / f"_tpu_raiden_torch_{release}.so"
    found = binaries.dynamic(variant)
    assert [name for name in found.needed if "pywrap" in name] == [f"libpywrap_{release}_common.so"]
    assert found.rpath == ["$ORIGIN", "$ORIGIN/../../../torch/lib"]
    assert binaries.exports(variant) == {"PyInit__tpu_raiden_torch"}
    assert not binaries.build_paths(variant)
    assert not [name for name in binaries.sections(variant) if name.startswith((".sym", ".debug"))]


@pytest.mark.parametrize("release", RELEASES)
def test_unversioned_glue_is_replaced_and_not_shipped(tmp_path, release):
    wheel = runfiles.file("arranged")
    variant = wheels.unpack(wheel, tmp_path) / f"arranged/_core_{release}.so"
    needed = binaries.dynamic(variant).needed
    assert [name for name in needed if "pywrap" in name] == [f"libpywrap_{release}_common.so"]
    assert not [name for name in wheels.names(wheel) if "pywrap" in name]


def test_it_requires_the_bundled_releases():
    (requirement,) = map(Requirement, wheels.headers(WHEEL).get_all("Requires-Dist"))
    versions = ["2.10.9", "2.11.0", "2.12.1", "2.13.0+cpu", "2.13.5", "2.14.0"]
    assert requirement.name == "torch"
    assert list(requirement.specifier.filter(versions)) == versions[1:-1]


@pytest.mark.parametrize(
    ("version", "reason"),
    [
        ("2.14.0", "torch 2.14.0 is installed"),
        ("2.10.0", "torch 2.10.0 is installed"),
        (None, "torch is not installed"),
    ],
)
def test_another_torch_gets_a_clear_import_error(environment, version, reason):
    torch = f"sys.modules['torch'] = types.SimpleNamespace(__version__={version!r})"
    code = f"import sys, types; {torch if version else ''}\nimport {PACKAGE.replace('/', '.')}"
    error = environment.run(f"{code}._tpu_raiden_torch", check=False).stderr.splitlines()[-1]
    assert error.startswith("ImportError: tpu_sync.frameworks.torch._tpu_raiden_torch is built for")
    assert f"torch 2.11.0, 2.12.0, 2.13.0, and {reason}." in error


def test_a_file_needs_only_the_torch_libraries_that_it_uses(environment, tmp_path):
    def of_torch(path):
        return {name for name in binaries.dynamic(path).needed if "torch" in name or "c10" in name}

    assert "-abi3-" in runfiles.file("operators").name
    module = wheels.unpack(runfiles.file("operators"), tmp_path) / "operators/_C.so"
    assert of_torch(module) == {"libtorch_cpu.so"}
    binding = environment.site_packages / PACKAGE / "_tpu_raiden_torch_2_13_0.so"
    assert of_torch(binding) == {"libc10.so", "libtorch_cpu.so"}


def test_in_runfiles_too_such_a_file_finds_those_libraries():
    printed = run("ldd", runfiles.ROOT / "tests/torch/operators/_C.so", env={}).stdout
    assert f"libtorch_cpu.so => {runfiles.ROOT}/" in printed
