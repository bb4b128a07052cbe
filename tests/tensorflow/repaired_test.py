"""The repaired TensorFlow wheel, installed."""

import filecmp
import zipfile

import pytest

from tests.support import binaries, runfiles, wheels
from tests.support.command import mlwheel, peak_mib
from tests.support.process import run

WHEEL, PUBLISHED = runfiles.file("wheel"), runfiles.file("published")
FRAMEWORK = "tensorflow/libtensorflow_framework.so.2"
# TensorFlow's name for each library, and where pip's nvidia-* packages put it.
CUDA = {
    "Cublas": "cublas/lib/libcublas.so.12",
    "CublasLt": "cublas/lib/libcublasLt.so.12",
    "CudaRuntime": "cuda_runtime/lib/libcudart.so.12",
    "Cudnn": "cudnn/lib/libcudnn.so.9",
    "Cufft": "cufft/lib/libcufft.so.11",
    "Cupti": "cuda_cupti/lib/libcupti.so.12",
    "Cusolver": "cusolver/lib/libcusolver.so.11",
    "Cusparse": "cusparse/lib/libcusparse.so.12",
    "Nccl": "nccl/lib/libnccl.so.2",
    "Nvshmem": "nvshmem/lib/libnvshmem_host.so.3",
}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    environment = wheels.Environment(tmp_path_factory.mktemp("venv"))
    return environment.install(WHEEL, find_links=runfiles.files("requirements"))


def found_by_tensorflow(environment, site):
    """Puts empty libraries under site/nvidia, and asks TensorFlow's own loader for each."""
    for path in CUDA.values():
        binaries.library(site / "nvidia" / path, "")
    code = f"""
        import ctypes
        framework, found = ctypes.CDLL({str(site / FRAMEWORK)!r}), []
        for name in {list(CUDA)}:
            function = f"Get{{name}}DsoHandle"
            # The result is a StatusOr, returned through a pointer. Its first word is 1 for OK.
            status = (ctypes.c_size_t * 4)()
            getattr(framework, f"_ZN3tsl8internal9DsoLoader{{len(function)}}{{function}}Ev")(status)
            found += [name] * (status[0] == 1)
    """
    found, maps = environment.evaluate(code, "[found, open('/proc/self/maps').read()]")
    return {name for name in found if str(site / "nvidia" / CUDA[name]) in maps}


def test_it_agrees_with_itself_and_is_no_larger():
    wheels.validate(WHEEL)
    assert WHEEL.name.split("-")[1] == wheels.headers(WHEEL)["Version"]
    assert WHEEL.stat().st_size <= 1.025 * PUBLISHED.stat().st_size


def test_it_multiplies_two_matrices(environment):
    product = "tf.matmul([[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0], [7.0, 8.0]]).numpy().tolist()"
    result = environment.evaluate("import tensorflow as tf", f"[{product}, tf.__version__]")
    assert result == [[[19, 22], [43, 50]], "2.21.0"]


def test_each_elf_file_resolves_alone_and_has_no_build_path(environment):
    files = binaries.elf_files(environment.site_packages / "tensorflow")
    assert len(files) == 77
    for path in files:
        assert "not found" not in run("ldd", path, env={"PATH": "/usr/bin:/bin"}).stdout, path
        found = binaries.dynamic(path)
        for entry in found.rpath + found.runpath:
            assert entry.startswith("$ORIGIN")
            assert not any(leak in entry for leak in ("_solib", ".runfiles", "bazel-out"))


def test_it_finds_all_ten_cuda_libraries(environment):
    assert found_by_tensorflow(environment, environment.site_packages) == set(CUDA)


def test_the_published_wheel_misses_cusolver(environment, tmp_path):
    with zipfile.ZipFile(PUBLISHED) as archive:
        archive.extract(FRAMEWORK, tmp_path)
    assert found_by_tensorflow(environment, tmp_path) == set(CUDA) - {"Cusolver"}


def test_the_command_agrees_in_bounded_memory_and_a_second_repair_changes_nothing(tmp_path):
    name, version = WHEEL.name.split("-")[:2]
    options = ["--layout=cuda12", f"--name={name}", f"--set-version={version}", "--threads=3"]
    assert peak_mib("repair", PUBLISHED, "-o", tmp_path / "first", *options) < 256
    assert "changed 0 of 77" in mlwheel("repair", WHEEL, "-o", tmp_path / "again", *options).stdout
    for folder in ("first", "again"):
        assert filecmp.cmp(WHEEL, tmp_path / folder / WHEEL.name, shallow=False)
