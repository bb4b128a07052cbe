"""Python's headers and version, for releases of rules_python that do not provide them."""

load(":host.bzl", "probe")

visibility("public")

_FROM_TOOLCHAIN = """\
alias(
    name = "headers",
    actual = "@rules_python//python/cc:current_py_cc_headers",
    visibility = ["//visibility:public"],
)
"""

_FROM_HOST = """\
load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "headers",
    hdrs = glob(["include/**/*.h"]),
    includes = ["include"],
    visibility = ["//visibility:public"],
)
"""

_MISSING = """\
alias(
    name = "headers",
    actual = select({{"@platforms//:incompatible": ":none"}}, no_match_error = {message}),
    visibility = ["//visibility:public"],
)
"""

def _host_python_impl(rctx):
    facts = probe(rctx, "python")
    rctx.file("host.bzl", "GLIBC = %r\nPYTHON_ABI = %r\n" % (facts["glibc"], facts["abi"]))

    include = rctx.path(facts["include"])
    if rctx.path(Label("@rules_python//:BUILD.bazel")).dirname.get_child("python/cc").exists:
        rctx.file("BUILD.bazel", _FROM_TOOLCHAIN)
        return
    rctx.watch(include.get_child("Python.h"))
    if include.get_child("Python.h").exists:
        rctx.symlink(include, "include")
        rctx.file("BUILD.bazel", _FROM_HOST)
    else:
        message = "%s has no Python.h. Install Python's headers (python3-dev on Debian)." % include
        rctx.file("BUILD.bazel", _MISSING.format(message = repr(message)))

host_python = repository_rule(
    implementation = _host_python_impl,
    doc = "Has `:headers`, and in host.bzl the host's `GLIBC` version and `PYTHON_ABI` tag.",
    configure = True,
    local = True,
)
