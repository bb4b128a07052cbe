"""The layouts that a wheel's requirements imply, and what each requirement installs."""

import json

import pytest

from tests.audit.auditing import Tree, only, passes, report
from tests.support.command import refusal, rewritten


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


def needing(tree, library, *folders):
    paths = [f"-Wl,-rpath,$ORIGIN/../{folder}" for folder in folders]
    tree.library("p/liba.so", "", tree.outside(library), *paths)


@pytest.mark.parametrize(
    ("layout", "requirement", "library", "folder"),
    [
        ("cuda13", "nvidia-cusparselt-cu13==0.9.0", "libcusparseLt.so.0", "nvidia/cu13/lib"),
        ("cuda13", "nvidia-cusparselt-cu13==0.8.0", "libcusparseLt.so.0", "nvidia/cusparselt/lib"),
        ("cuda12", "nvidia-cusparselt-cu12==0.6.3", "libcusparseLt.so.0", "cusparselt/lib"),
        ("cuda12", "nvidia-cusparselt-cu12>=0.7.1", "libcusparseLt.so.0", "nvidia/cusparselt/lib"),
        ("cuda12", "nvidia-nvtx-cu12", "libnvToolsExt.so.1", "nvidia/nvtx/lib"),
        ("cuda13", "nvidia-nvtx", "libnvtx3interop.so.1", "nvidia/cu13/lib"),
        ("cuda12", "nvidia-cuda-cupti-cu12", "libcheckpoint.so", "nvidia/cuda_cupti/lib"),
        ("cuda13", "cuda-toolkit[cupti]==13.*", "libcheckpoint.so", "nvidia/cu13/lib"),
        ("cuda12", "CUDA_Toolkit[All]<13", "libnvjpeg.so.12", "nvidia/nvjpeg/lib"),
        ("cuda13", "nvidia-cusolver", "libcublas.so.13", "nvidia/cu13/lib"),
        ("cuda12", "torch", "libcusolver.so.11", "nvidia/cusolver/lib"),
        ("rocm", "rocm", "libamd_smi.so.26", "_rocm_sdk_core/lib"),
        ("oneapi", "intel-sycl-rt", "libsycl.so.8", "../.."),
    ],
)
def test_a_library_is_known_in_its_folder(tree, tmp_path, layout, requirement, library, folder):
    needing(tree, library, folder)
    assert passes(tree.audit(requires=[requirement]))
    others = {"nvidia/cu13/lib", "nvidia/cusparselt/lib", "cusparselt/lib"} - {folder}
    needing(tree, library, *others)
    wheel = tree.wheel(requires=[requirement])
    assert f"does not lead to {folder}." in only(report(wheel), "needed")
    assert passes(report(rewritten("repair", wheel, tmp_path / "out", f"--layout={layout}")))


@pytest.mark.parametrize("options", [[], ["--layout=cuda13"]])
@pytest.mark.parametrize(
    "requirement", ["cuda-toolkit", "cuda-toolkit[nvcc]", "cuda-toolkit[cublas]==12.*"]
)
def test_cuda_toolkit_installs_only_what_its_extras_name(tree, requirement, options):
    needing(tree, "libcublas.so.13", "nvidia/cu13/lib")
    (finding,) = tree.audit(*options, requires=[requirement])["findings"]
    assert finding["severity"] == "error"
    assert "nvidia-cublas" in finding["message"]
    assert passes(tree.audit(*options, requires=["cuda-toolkit[cublas]"]))


@pytest.mark.parametrize(
    "library", ["libcudart.so.13", "libcublas.so.12", "libgomp.so.1", "libcuda.so.1"]
)
def test_what_importing_torch_loads_needs_no_option(tree, library):
    needing(tree, library)
    assert passes(tree.audit(requires=["torch (==2.11.0)"]))
    message = only(tree.audit(requires=["torch; extra == 'test'"]), "needed")
    assert message.endswith(f"pass --provided {library}")
    assert passes(tree.audit(f"--provided={library}"))


def test_the_driver_comes_with_any_nvidia_package(tree):
    needing(tree, "libcuda.so.1")
    assert passes(tree.audit(requires=["nvidia-nccl-cu12; extra == 'gpu'"]))


def test_a_library_that_the_wheel_s_code_opens_first_is_a_warning(tree):
    needing(tree, "libcublas.so.13")
    only(tree.audit(requires=["nvidia-cublas", "cuda-pathfinder"]), "needed", "warning")
    (tree.root / "p/__init__.py").write_text("ctypes.CDLL(folder / 'libcudnn.so.9')")
    only(tree.audit(requires=["nvidia-cublas"]), "needed")
    (tree.root / "p/__init__.py").write_text("ctypes.CDLL(folder / 'libcublas.so.13')")
    only(tree.audit(requires=["nvidia-cublas"]), "needed", "warning")


def test_a_plugin_finds_the_extension_that_opens_it(tree):
    host = tree.library("p/libhost.so", "void PyInit_libhost(void) {}")
    tree.library("p/plugins/liba.so", "", host)
    only(tree.audit(), "needed", "warning")


def test_a_layout_s_own_requirement_must_parse(tree, tmp_path):
    layout = {"directories": ["a"], "libraries": [], "distributions": ["acme >= two"]}
    (tmp_path / "a.json").write_text(json.dumps(layout))
    message = refusal("audit", tree.wheel(), f"--layout={tmp_path}/a.json", status=2)
    assert "'acme >= two', in \"distributions\", is not like" in message
