"""For each public macro, the rules whose attributes it takes. Bazel extracts the members of a struct too."""

load("//rules/private/abi:extension.bzl", _ABI_EXTENSION = "DOCUMENTED")
load("//rules/private/cc:extension.bzl", _EXTENSION = "DOCUMENTED")
load("//rules/private/cc:shared_library.bzl", _SHARED_LIBRARY = "DOCUMENTED")
load("//rules/private/frameworks/torch:extension.bzl", _TORCH = "DOCUMENTED")
load("//rules/private/gpu:library.bzl", _CUDA_LIBRARY = "DOCUMENTED")
load("//rules/private/wheel:dist.bzl", _DIST = "DOCUMENTED")
load("//rules/private/wheel:stubs.bzl", _STUBS = "DOCUMENTED")
load("//rules/private/wheel:test.bzl", _TEST = "DOCUMENTED")
load("//rules/private/wheel:wheel.bzl", _WHEEL = "DOCUMENTED")

visibility("private")

ml_abi_extension = struct(extension = _EXTENSION, own = _ABI_EXTENSION)
ml_cuda_library = _CUDA_LIBRARY
ml_extension = _EXTENSION
ml_shared_library = _SHARED_LIBRARY
ml_stubs = _STUBS
ml_wheel = _WHEEL
ml_wheel_dist = _DIST
ml_wheel_test = _TEST
torch_extension = struct(extension = _EXTENSION, own = _TORCH.extension)
torch_library = struct(extension = _EXTENSION, own = _TORCH.library)
