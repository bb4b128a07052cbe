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
load("@rules_python//python:defs.bzl", "py_runtime", "py_runtime_pair")

cc_library(
    name = "headers",
    hdrs = glob(["include/**/*.h"]),
    includes = ["include"],
    visibility = ["//visibility:public"],
)
"""

_TOOLCHAIN = """
py_runtime(name = "runtime", interpreter_path = {interpreter}, python_version = "PY3", stub_shebang = {shebang})

py_runtime_pair(name = "runtimes", py3_runtime = ":runtime")

toolchain(name = "toolchain", toolchain = ":runtimes", toolchain_type = "@bazel_tools//tools/python:toolchain_type")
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
    rules_python = rctx.path(Label("@rules_python//:BUILD.bazel")).dirname
    has_toolchain_headers = rules_python.get_child("python/cc").exists
    settings = rctx.read(rules_python.get_child("python/config_settings/BUILD.bazel")) if has_toolchain_headers else ""
    flags = {
        name: str(Label("@rules_python//python/config_settings:" + name))
        for name in ["py_freethreaded", "python_version"]
        if name in settings or name == "python_version" and settings
    }
    rctx.file("host.bzl", "GLIBC = %r\nPYTHON_ABI = %r\nRULES_PYTHON_FLAGS = %r\n" % (facts["glibc"], facts["abi"], flags))

    include = rctx.path(facts["include"])
    if has_toolchain_headers:
        rctx.file("BUILD.bazel", _FROM_TOOLCHAIN)
        return
    rctx.watch(include.get_child("Python.h"))
    if include.get_child("Python.h").exists:
        rctx.symlink(include, "include")
        rctx.file("BUILD.bazel", _FROM_HOST + _TOOLCHAIN.format(interpreter = repr(facts["executable"]), shebang = repr("#!" + facts["executable"])))
    else:
        message = "%s has no Python.h. Install Python's headers (python3-dev on Debian)." % include
        rctx.file("BUILD.bazel", _MISSING.format(message = repr(message)))

host_python = repository_rule(
    implementation = _host_python_impl,
    doc = """Has `:headers`, and a toolchain for the interpreter that they are from if they are the host's.

host.bzl has the host's `GLIBC` version and `PYTHON_ABI` tag, and the `RULES_PYTHON_FLAGS` that
choose a Python in this release of rules_python.""",
    configure = True,
    local = True,
)
