"""An extension whose `value()` comes from a GPU."""

load("//rules:defs.bzl", "ml_extension")
load("//tests/wheels:sources.bzl", "module_source", "source")

LAUNCH = '#include "tests/cuda/launch/launch.cuh"'

def kernel_module(name, body, declarations = "", result = "launch(kernel)", srcs = [], deps = [], **kwargs):
    """`body` is that of `kernel(int* x)`."""
    kernel = ["__global__ void kernel(int* x) {", "#ifdef __CUDA_ARCH__", body, "#endif", "}"]
    srcs = srcs + source(name + ".cu", LAUNCH, declarations, *(kernel + ["int result() { return %s; }" % result]))
    ml_extension(
        name = name,
        srcs = srcs + ["launch.cuh"] + module_source(name, "int result();", "result()"),
        tags = ["manual"],
        deps = deps + ["//tests/wheels:module"],
        **kwargs
    )
