"""Python's headers for the current configuration, checked against the tag that it will get."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//rules/private/tool:actions.bzl", "TOOL_ATTRS", "run_action")
load(":setting.bzl", "PYTHON_SETTING", "chosen_python")

visibility("//rules/...")

def _python_headers_impl(ctx):
    headers = ctx.attr._headers[CcInfo]
    python = chosen_python(ctx)
    if not python:
        return [headers]

    # Nothing else ties the setting to the headers, and a mismatch would crash on import.
    files = [file for file in headers.compilation_context.headers.to_list() if file.basename in ("patchlevel.h", "pyconfig.h")]
    checked = ctx.actions.declare_file(ctx.label.name + ".checked")
    run_action(
        ctx,
        "headers",
        request_name = ctx.label.name + ".request",
        request = {"abi": python.abi, "files": [file.path for file in files], "output": checked.path},
        inputs = files,
        outputs = [checked],
        progress_message = "Checking the headers of " + python.abi,
    )
    defines = ["Py_LIMITED_API=%d" % (3 << 24 | python.minor << 16)] if python.is_limited else []
    own = CcInfo(compilation_context = cc_common.create_compilation_context(defines = depset(defines)))
    return [cc_common.merge_cc_infos(direct_cc_infos = [headers, own]), OutputGroupInfo(_validation = depset([checked]))]

python_headers = rule(
    implementation = _python_headers_impl,
    attrs = PYTHON_SETTING | TOOL_ATTRS | {
        "_headers": attr.label(default = "//rules/settings:python_headers", providers = [CcInfo]),
    },
    provides = [CcInfo],
)
