"""Python's headers for the current configuration, checked against the tag that it will get."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//rules/private/tool:actions.bzl", "TOOL_ATTRS", "run_action")
load(":limited_api.bzl", "LIMITED_API_ATTRS", "limited_api")
load(":setting.bzl", "chosen_python")

visibility("//rules/...")

def _python_headers_impl(ctx):
    headers, python, floor = ctx.attr._headers[CcInfo], chosen_python(ctx), limited_api(ctx)
    headers = _with_one_python_dll(headers, floor)
    if floor:
        # Spelt as projects spell it, since defining a macro twice is a warning only if the texts differ.
        defines = depset(["Py_LIMITED_API=0x0%X" % (3 << 24 | floor << 16)])
        own = CcInfo(compilation_context = cc_common.create_compilation_context(defines = defines))
        headers = cc_common.merge_cc_infos(direct_cc_infos = [headers, own])
    if not python:
        return [headers]

    # Nothing else ties the setting to the headers, and a mismatch would crash on import.
    files = [file for file in headers.compilation_context.headers.to_list() if file.basename in ("patchlevel.h", "pyconfig.h")]
    checked = ctx.actions.declare_file(ctx.label.name + ".checked")
    run_action(
        ctx,
        "headers",
        request_name = ctx.label.name + ".request",
        request = {
            "abi": python.abi,
            "defines": headers.compilation_context.defines.to_list(),
            "files": [file.path for file in files],
            "output": checked.path,
        },
        inputs = files,
        outputs = [checked],
        progress_message = "Checking the headers of " + python.abi,
    )
    return [headers, OutputGroupInfo(_validation = depset([checked]))]

def _with_one_python_dll(headers, is_limited):
    """On Windows, the limited API comes from python3.dll, and the full one from a DLL such as python312.dll."""

    def is_wanted(library):
        name = library.interface_library.basename if library.interface_library else ""
        return not name.startswith("python3") or name.startswith(("python3.", "python3t.")) == bool(is_limited)

    inputs = headers.linking_context.linker_inputs.to_list()
    kept = [item for item in inputs if all([is_wanted(library) for library in item.libraries])]
    if kept == inputs:
        return headers
    linking_context = cc_common.create_linking_context(linker_inputs = depset(kept))
    return CcInfo(compilation_context = headers.compilation_context, linking_context = linking_context)

python_headers = rule(
    implementation = _python_headers_impl,
    attrs = LIMITED_API_ATTRS | TOOL_ATTRS | {
        "_headers": attr.label(default = "//rules/settings:python_headers", providers = [CcInfo]),
    },
    provides = [CcInfo],
)
