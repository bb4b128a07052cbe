"""Our jax, jaxlib and GPU plugins, installed together."""

import runpy
import shutil

import pytest
from packaging.requirements import Requirement

from tests.support import binaries, runfiles, wheels
from tests.support.process import run

FAMILY = {wheel.name.split("-")[0]: wheel for wheel in runfiles.files("family")}
VERSION = FAMILY["jax"].name.split("-")[1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Our wheels, and what they require from others."""
    folder = tmp_path_factory.mktemp("wheels")
    others = [path for path in runfiles.files("requirements") if not path.name.startswith("jax")]
    for wheel in [*FAMILY.values(), *others]:
        (folder / wheel.name).symlink_to(wheel)
    return folder


@pytest.fixture(scope="module")
def site(tmp_path_factory, folder):
    environment = wheels.Environment(tmp_path_factory.mktemp("plugins"))
    environment.install(f"--find-links={folder}", "jax[cuda12-local,rocm7-local]")
    environment.pip("check")
    return environment.site_packages


def test_jax_and_jaxlib_install_together_and_run(folder, tmp_path):
    environment = wheels.Environment(tmp_path).install(f"--find-links={folder}", "jax")
    environment.pip("check")
    results = (
        "[jax.__version__, jaxlib.__version__, float(jax.jit(jax.grad(lambda x: x * x))(3.0))]"
    )
    assert environment.evaluate("import jax, jaxlib", results) == [VERSION, VERSION, 6]


def test_one_version_goes_through_the_family(site):
    assert VERSION != "0.10.2"
    for name, wheel in FAMILY.items():
        wheels.validate(wheel)
        assert (site / f"{name}-{VERSION}.dist-info").is_dir()
        (stamped,) = (member for member in wheels.names(wheel) if member.endswith("/version.py"))
        assert runpy.run_path(site / stamped)["__version__"] == VERSION
        required = map(Requirement, wheels.headers(wheel).get_all("Requires-Dist", []))
        pins = {str(r.specifier) for r in required if r.name.replace("-", "_") in FAMILY}
        assert pins == ({f"=={VERSION}"} if name == "jax" or "plugin" in name else set())


def test_no_build_path_is_left_and_rpath_stays(site):
    files = [path for top in site.glob("jax*") for path in binaries.elf_files(top)]
    assert len(files) == 31 + 11 + 1 + 8 + 1
    for path in files:
        found = binaries.dynamic(path)
        entries = ":".join(found.rpath + found.runpath)
        assert not any(leak in entries for leak in ("_solib", ".runfiles", "bazel-out")), path
        assert not (found.runpath and "cuda12" in str(path.relative_to(site))), path
    assert binaries.dynamic(site / "jax_plugins/xla_cuda12/xla_cuda_plugin.so").rpath


@pytest.mark.parametrize("family", ["", "_gfx94X_dcgpu", "_gfx110X_dgpu"])
def test_the_rocm_layout_resolves(site, family):
    files = [path for path in binaries.elf_files(site) if "rocm7" in str(path.relative_to(site))]
    needed = {name for path in files for name in binaries.dynamic(path).needed}
    libraries = site / f"_rocm_sdk_libraries{family}"
    for name in needed - {path.name for path in files}:
        if any(part in name for part in ("roc", "hip", "rccl", "MIOpen")):
            binaries.library(libraries / "lib" / name, "")
    for path in files:
        listing = run("ldd", path, env={"PATH": "/usr/bin:/bin"}).stdout
        assert "=> not found" not in listing, path
    shutil.rmtree(libraries)


def test_the_cuda_layout_resolves(site):
    """The loader's trace shows where each plugin would find a library that it opens."""
    for package in ("cusolver", "nvjitlink"):
        (site / f"nvidia/{package}/lib").mkdir(parents=True)
    for name in ("jax_plugins/xla_cuda12/xla_cuda_plugin.so", "jax_cuda12_plugin/_solver.so"):
        trace = run("ldd", site / name, env={"PATH": "/usr/bin:/bin", "LD_DEBUG": "libs"}).stdout
        tried = [line.partition("trying file=")[2] for line in trace.splitlines()]
        searched = {(site / path).parent.resolve() for path in tried}
        assert {site / "nvidia/cusolver/lib", site / "nvidia/nvjitlink/lib"} <= searched
