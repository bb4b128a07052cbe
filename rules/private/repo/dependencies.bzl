"""What differs between the releases of rules_python and rules_cc. Finding it out runs no program."""

visibility("private")

# An unreleased checkout has no version.
_FROM_FEATURES = """\
load("@rules_python//python:features.bzl", "features")

_NUMBERS = (getattr(features, "version", "0.33") or "999.0").split(".")
RULES_PYTHON = (int(_NUMBERS[0]), int(_NUMBERS[1]))
"""

_BUILD = """\
load("@bazel_skylib//:bzl_library.bzl", "bzl_library")

bzl_library(name = "bzl", srcs = {srcs}, deps = {deps}, visibility = ["//visibility:public"])
"""

_SKYLIB = ["lib:paths", "lib:shell", "lib:structs", "rules:common_settings"]

def _dependencies_impl(rctx):
    def has(repository, name):
        path = rctx.path(Label("@%s//:MODULE.bazel" % repository)).dirname.get_child(name)
        rctx.watch(path)
        return path.exists

    # From 0.38 on, rules_python states its version. Before that, a public file shows the oldest that it can be.
    has_features = has("rules_python", "python/features.bzl")
    oldest = (0, 24) if has("rules_python", "python/cc") else (0, 22)
    rctx.file("versions.bzl", _FROM_FEATURES if has_features else "RULES_PYTHON = %r\n" % (oldest,))

    srcs = ["versions.bzl", "@rules_cc//cc:bzl_srcs", "@rules_cc//cc/common:srcs", "@rules_python//python:bzl"]
    deps = ["@bazel_skylib//" + name for name in _SKYLIB] + ["@rules_cc//cc/common", "@rules_python//python:defs_bzl"]
    if has_features:
        deps += ["@rules_python//python:features_bzl", "@rules_python//python:packaging_bzl"]
    if has("rules_cc", "cc/cc_static_library.bzl"):
        deps.append("@rules_cc//cc:core_rules")
    rctx.file("BUILD.bazel", _BUILD.format(deps = deps, srcs = srcs))

dependencies = repository_rule(
    implementation = _dependencies_impl,
    doc = "versions.bzl has `RULES_PYTHON`, its major and minor number. `:bzl` has the files that the rules load.",
)
