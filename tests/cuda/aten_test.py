"""A module that is all CUDA code, installed beside a CUDA build of torch."""

import subprocess

import scan
import torch
from aten import _C


def test_it_computes_on_the_cpu():
    assert _C.twice(torch.ones(2)).tolist() == [2, 2]


def test_it_links_to_torch_s_cuda_library():
    assert "[libc10_cuda.so]" in subprocess.check_output(["readelf", "-d", _C.__file__], text=True)


def test_the_manual_s_project_from_setup_py_computes():
    assert scan.running_sums(torch.ones(2, 3)).tolist() == [[1, 2, 3]] * 2
