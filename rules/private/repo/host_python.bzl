"""What the host's Python and C library are. Only a build that has no toolchain for them fetches this."""

load("//rules/private/python:platforms.bzl", "TOOL_PYTHONS")
load(":host.bzl", "probe")

visibility("private")

_BUILD = """\
load("@bazel_skylib//rules:common_settings.bzl", "string_setting")
load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("{rule}", "host_interpreter")

package(default_visibility = ["//visibility:public"])

string_setting(name = "manylinux", build_setting_default = "{glibc}")

host_interpreter(name = "python", abi = "{abi}", path = {path})

host_interpreter(name = "tools_python", {tools})

host_interpreter(name = "no_headers", error = {no_headers})

cc_library(name = "found_headers", hdrs = glob(["include/**/*.h"], allow_empty = True), includes = ["include"])

alias(name = "headers", actual = "{headers}")
"""

_NO_TOOLS_PYTHON = (
    "rules_ml_wheel's own actions need one of these Pythons, whichever the wheel is for: %s. None is on PATH, and " +
    "rules_python has no toolchain for 3.11. Install one, or name one with --@rules_ml_wheel//rules/settings:tools_python."
) % ", ".join(TOOL_PYTHONS)

def _host_python_impl(rctx):
    facts = probe(rctx, "python")
    tools = probe(rctx, "first_python", *TOOL_PYTHONS) or {"error": _NO_TOOLS_PYTHON}
    include = rctx.path(facts["include"])
    rctx.watch(include.get_child("Python.h"))
    has_headers = include.get_child("Python.h").exists
    if has_headers:
        rctx.symlink(include, "include")
    rctx.file("BUILD.bazel", _BUILD.format(
        abi = facts["abi"],
        glibc = "_".join(facts["glibc"].split(".")[:2]) or "none",
        headers = ":found_headers" if has_headers else ":no_headers",
        no_headers = repr("%s has no Python.h. Install Python's headers (python3-dev on Debian)." % include),
        path = repr(facts["executable"]),
        rule = Label("//rules/private/python:interpreter.bzl"),
        tools = ", ".join(["%s = %r" % item for item in tools.items()]),
    ))

host_python = repository_rule(implementation = _host_python_impl, configure = True, environ = ["PATH"], local = True)
