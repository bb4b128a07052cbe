"""The repaired TensorFlow wheel, installed."""

import json
import os
import sys
import sysconfig
import textwrap
import zipfile
from pathlib import Path

from tests.support import binaries
from tests.support.process import run

SITE = Path(sysconfig.get_path("platlib"))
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


def found_by_tensorflow(site):
    """Puts empty libraries under site/nvidia, and asks TensorFlow's own loader for each."""
    for path in CUDA.values():
        binaries.library(site / "nvidia" / path, "")
    code = f"""
        import ctypes, json
        framework, found = ctypes.CDLL({str(site / FRAMEWORK)!r}), []
        for name in {list(CUDA)}:
            function = f"Get{{name}}DsoHandle"
            # The result is a StatusOr, returned through a pointer. Its first word is 1 for OK.
            status = (ctypes.c_size_t * 4)()
            getattr(framework, f"_ZN3tsl8internal9DsoLoader{{len(function)}}{{function}}Ev")(status)
            found += [name] * (status[0] == 1)
        print(json.dumps([found, open("/proc/self/maps").read()]))
    """
    found, maps = json.loads(run(sys.executable, "-I", "-c", textwrap.dedent(code), env={}).stdout)
    return {name for name in found if str(site / "nvidia" / CUDA[name]) in maps}


def test_it_multiplies_two_matrices():
    import tensorflow as tf

    product = tf.matmul([[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0], [7.0, 8.0]])
    assert (product.numpy().tolist(), tf.__version__) == ([[19, 22], [43, 50]], "2.21.0")


def test_each_elf_file_resolves_alone_and_has_no_build_path():
    files = binaries.elf_files(SITE / "tensorflow")
    assert len(files) == 77
    for path in files:
        assert "not found" not in run("ldd", path, env={"PATH": "/usr/bin:/bin"}).stdout, path
        found = binaries.dynamic(path)
        for entry in found.rpath + found.runpath:
            assert entry.startswith("$ORIGIN")
            assert not any(leak in entry for leak in ("_solib", ".runfiles", "bazel-out"))


def test_it_finds_all_ten_cuda_libraries():
    assert found_by_tensorflow(SITE) == set(CUDA)


def test_the_published_wheel_misses_cusolver(tmp_path):
    with zipfile.ZipFile(os.environ["PUBLISHED"]) as archive:
        archive.extract(FRAMEWORK, tmp_path)
    assert found_by_tensorflow(tmp_path) == set(CUDA) - {"Cusolver"}
