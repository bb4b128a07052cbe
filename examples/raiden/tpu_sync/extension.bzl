"""The project's own extension macro, which knows nothing of wheels or torch releases."""

load("@rules_cc//cc:defs.bzl", "cc_binary")

def raiden_extension(name, srcs, deps):
    cc_binary(name = name + ".so", srcs = srcs, copts = ["-std=c++20"], linkshared = True, deps = deps)
    native.alias(name = name, actual = name + ".so")
