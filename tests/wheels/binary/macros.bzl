"""An extension macro of a project's own, shaped like those of pybind11_bazel and nanobind-bazel."""

load("@bazel_skylib//rules:copy_file.bzl", "copy_file")
load("@rules_cc//cc:defs.bzl", "cc_binary")

def their_extension(name, is_limited = False, deps = [], **kwargs):
    cc_binary(
        name = name + ".so",
        linkshared = True,
        local_defines = ["Py_LIMITED_API=0x030A0000"] if is_limited else [],
        deps = deps + ["//rules:python_headers", "//tests/wheels:module"],
        **kwargs
    )
    copy_file(name = name + "_copy", src = name + ".so", out = name + ".abi3.so")
    native.alias(name = name, actual = name + (".abi3.so" if is_limited else ".so"))
