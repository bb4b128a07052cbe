"""CUDA libraries."""

load("//rules/private/gpu:library.bzl", _ml_cuda_library = "ml_cuda_library")

ml_cuda_library = _ml_cuda_library
