"""One table of cases for all three systems, on which the audit must agree with the loader."""

import re
import shutil
from typing import NamedTuple

import pytest

from tests.audit.auditing import only, passes, report
from tests.support import gpu_code, wheels
from tests.support.command import refusal, rewritten
from tests.systems import wine as wines
from tests.systems.graphs import CORE, Library, Linux, MacOS, Windows

BUNDLE = "--bundle", "--library-path={}/outside"


class Case(NamedTuple):
    graph: dict
    before: int | str
    """The extension's value, or the check that must say why it has none."""
    after: int | str
    """The same after the repair, or the repair's refusal."""
    options: tuple = ()
    requires: tuple = ()
    bundled: int = 0


CHAIN = {CORE: Library(1, "a"), "../outside/a": Library(10, "b"), "../outside/b": Library(100)}
COPIES = {CORE: Library(1, "a"), "demo/x/a": Library(10), "demo/y/a": Library(20)}
OPENMP = {CORE: Library(1, "omp"), "../outside/omp": Library(10)}
CASES = {
    "beside": Case({CORE: Library(1, "a", "."), "demo/a": Library(10)}, 11, 11),
    "in another folder": Case({CORE: Library(1, "a"), "demo/lib/a": Library(10)}, "needed", 11),
    "a path is inherited": Case(
        {CORE: Library(1, "a", "x y"), "demo/x/a": Library(10, "b"), "demo/y/b": Library(100)},
        111,
        111,
    ),
    "a library below is not reached": Case(
        {CORE: Library(1, "a", "x"), "demo/x/a": Library(10, "b"), "demo/y/b": Library(100)},
        "needed",
        111,
    ),
    "a plain repair bundles nothing": Case(CHAIN, "needed", "needed"),
    "a chain from outside": Case(CHAIN, "needed", 111, BUNDLE, bundled=2),
    "a diamond": Case(
        CHAIN | {CORE: Library(1, "a c"), "../outside/c": Library(1000, "b")},
        *("needed", 1211, BUNDLE),
        bundled=3,
    ),
    "a cycle": Case(CHAIN | {"../outside/b": Library(100, "a")}, "needed", 121, BUNDLE, bundled=2),
    "the wheel's library needs one from outside": Case(
        {CORE: Library(1, "a"), "demo/lib/a": Library(10, "b"), "../outside/b": Library(100)},
        *("needed", 111, BUNDLE),
        bundled=1,
    ),
    "one from outside needs the wheel's": Case(
        {CORE: Library(1, "a"), "../outside/a": Library(10, "b"), "demo/lib/b": Library(100)},
        *("needed", 111, BUNDLE),
        bundled=1,
    ),
    "one is nowhere": Case(
        {CORE: Library(1, "a"), "../outside/a": Library(10, "b")},
        *("needed", "which demo/_core.* loads, needs .*b\\..*, and none was found", BUNDLE),
    ),
    "a mock has the library's name": Case(
        {CORE: Library(1, "a"), "tests/mock/a": Library(20), "../outside/a": Library(10)},
        *("needed", 11, BUNDLE),
        bundled=1,
    ),
    "of two copies the user chooses": Case(COPIES, "needed", 21, ("--add-runpath=demo/y",)),
    "of two copies the path chooses": Case(
        COPIES | {CORE: Library(1, "a", "y")}, 21, 21, BUNDLE[:1]
    ),
    "a library lacks a symbol": Case(
        {CORE: Library(1, "a", "."), "demo/a": Library(10, function="other")},
        *("undefined-symbols", "undefined-symbols"),
    ),
    "torch is only an extra": Case(OPENMP, "needed", 11, BUNDLE, ('torch; extra == "test"',), 1),
    "torch is for a newer Python": Case(
        OPENMP, "needed", 11, BUNDLE, ('torch; python_version >= "3.12"',), 1
    ),
    "torch is for another system": Case(
        OPENMP, "needed", 11, BUNDLE, ('torch; sys_platform == "aix"',), 1
    ),
}


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    with wines.started(tmp_path_factory.mktemp("wine")) as started:
        yield started


@pytest.fixture(params=[Linux, MacOS, Windows])
def system(request, tmp_path):
    return request.param(tmp_path)


def verdict(system, wine, wheel, site):
    """The value, if the audit and the loader agree that there is one. Else the audit's check."""
    errors = {one["check"] for one in report(wheel)["findings"] if one["severity"] == "error"}
    value = system.load(wheels.unpack(wheel, site), wine)
    assert (value is None) == bool(errors)
    return " ".join(errors) or value


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_audit_and_the_repair_agree_with_the_loader(system, wine, tmp_path, case):
    wheel = system.link(case.graph).wheel(system.tag, case.requires)
    assert verdict(system, wine, wheel, tmp_path / "before") == case.before
    options = [option.format(tmp_path) for option in case.options]
    if " " in str(case.after):
        assert re.search(case.after, refusal("repair", wheel, "-o", tmp_path / "out", *options))
        return
    repaired = rewritten("repair", wheel, tmp_path / "out", *options)
    again = rewritten("repair", repaired, tmp_path / "again", *options)
    assert again.read_bytes() == repaired.read_bytes()
    shutil.rmtree(tmp_path / "outside", ignore_errors=True)
    assert verdict(system, wine, repaired, tmp_path / "after") == case.after
    assert len(wheels.package_files(repaired)) == len(wheels.package_files(wheel)) + case.bundled


def test_openmp_is_left_to_a_torch_that_will_be_installed(system, tmp_path):
    requires = ['torch>=2; python_version < "3.13"', 'torch>=2.6; python_version >= "3.13"']
    wheel = system.link(OPENMP).wheel(f"cp311-abi3-{system.tag.rpartition('-')[2]}", requires)
    options = (option.format(tmp_path) for option in BUNDLE)
    repaired = rewritten("repair", wheel, tmp_path / "out", *options)
    assert sorted(wheels.package_files(repaired)) == sorted(wheels.package_files(wheel))
    assert passes(report(repaired))


def test_a_function_that_is_newer_than_the_stable_abi_s_floor(system):
    source = "void *PyType_GetName(void *); API void *name(void *o) { return PyType_GetName(o); }"
    tree, platform = system.link({CORE: Library(source=source)}), system.tag.rpartition("-")[2]
    message = only(tree.audit(tag=f"cp39-abi3-{platform}"), "python-abi")
    assert "it uses PyType_GetName, which joined the stable ABI in 3.11" in message
    assert passes(tree.audit(tag=f"cp311-abi3-{platform}"))


def test_gpu_code_is_read_and_required(system):
    section = {Linux: ".nv_fatbin", MacOS: "__NV_CUDA,__nv_fatbin", Windows: ".nv_fatb"}
    content = ",".join(map(str, gpu_code.fatbin((2, 80, 0), (1, 90, 0))))
    place = f'__attribute__((section("{section[type(system)]}"), aligned(8)))'
    source = f"{place} API const unsigned char kernels[] = {{{content}}};"
    tree = system.link({CORE: Library(source=source)})
    found = tree.audit("--gpu-architecture=sm_80", tag=system.tag)
    assert passes(found)
    assert found["gpu_architectures"] == {CORE + system.suffix: ["compute_90", "sm_80"]}
    found = tree.audit("--gpu-architecture=sm_100", tag=system.tag)
    assert "and none for sm_100" in only(found, "gpu-architectures")


def test_torch_s_stable_abi(system):
    system.names["_ZN2at5emptyEi"] = system.name("torch_cpu")
    graph = {CORE: Library(1, "_ZN2at5emptyEi")}
    found = system.link(graph).audit("--stable-abi=2.10", tag=system.tag, requires=["torch"])
    assert "at::empty(int), outside torch's stable ABI" in only(found, "stable-abi")
