"""A stub of the driver's library. pip has none, and conda-forge none for every CPU."""

load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_import.bzl", "cc_import")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//rules/private/tool:actions.bzl", "TOOL_ATTRS", "run_action")

# The generated repository loads this.
visibility("public")

_HEADERS = ["cuda.h", "cudaEGL.h", "cudaGL.h", "cudaProfiler.h", "cudaVDPAU.h"]

def _stub_source_impl(ctx):
    headers = [file for file in ctx.attr.headers[CcInfo].compilation_context.headers.to_list() if file.basename in _HEADERS]
    output = ctx.actions.declare_file(ctx.label.name + ".c")
    run_action(
        ctx,
        "driver_stub",
        request_name = ctx.label.name + ".request",
        request = {"headers": [file.path for file in headers], "output": output.path},
        inputs = headers,
        outputs = [output],
        progress_message = "Listing the functions of CUDA's driver",
    )
    return [DefaultInfo(files = depset([output]))]

_stub_source = rule(implementation = _stub_source_impl, attrs = TOOL_ATTRS | {"headers": attr.label(providers = [CcInfo])})

def driver_stub(name, headers):
    """Declares a library that links to libcuda.so.1, and puts no file of that name into runfiles or a wheel.

    Args:
      name: The library's name.
      headers: A library with cuda.h.
    """
    _stub_source(name = name + "_source", headers = headers)
    cc_binary(name = "lib%s.so" % name, srcs = [name + "_source"], linkopts = ["-Wl,-soname,libcuda.so.1"], linkshared = True)
    cc_import(name = name, interface_library = "lib%s.so" % name, system_provided = True)
