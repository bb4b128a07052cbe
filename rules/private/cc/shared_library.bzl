"""`ml_shared_library`."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc:find_cc_toolchain.bzl", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//rules/private:names.bzl", "is_made_of")
load("//rules/private:providers.bzl", "MlNativeInfo", "native_file")
load("//rules/private:systems.bzl", "library_file_name", "other_system")
load("//rules/private/abi:names.bzl", "expand_abi")
load("//rules/private/tool:actions.bzl", "TOOL_ATTRS")
load(":graph.bzl", "cc_graph")
load(":libraries.bzl", "configure")
load(":link.bzl", "LINK_ATTRS", "data_runfiles", "declare_linked", "link")
load(":transitions.bzl", "default_visibility")

visibility("//rules/...")

_ATTRS = LINK_ATTRS | {
    "data": attr.label_list(doc = "Files that the library needs when it runs.", allow_files = True),
    "exports": attr.string_list(
        doc = "The symbols to export: C names, or C++ names with `::`. `*` and `?` are wildcards. A class takes its vtable and typeinfo with it.",
        default = ["*"],
    ),
    "soname": attr.string(
        doc = """The SONAME and the file's name; by default `lib<name>.so`. `{abi}` stands for the framework release, as in `2_13_0`.

`libacme.so.1` becomes `libacme.1.dylib` for macOS, and `libacme-1.dll` for Windows.""",
    ),
}

def _ml_shared_library_impl(ctx):
    soname = ctx.attr.soname or "lib%s.so" % paths.basename(ctx.label.name)
    soname = expand_abi(soname, ctx.attr._abi[BuildSettingInfo].value or "default")
    file_name = library_file_name(other_system(ctx), soname)
    if not is_made_of(file_name, "_.+-"):
        fail("`soname` is %r. Use a file name such as libruntime.so or libruntime.so.1." % soname)
    if not ctx.attr.exports:
        fail("`exports` is empty. List the symbols that others may use, or \"*\" for all.")
    linked = link(
        ctx,
        library = ctx.attr.library,
        file_name = file_name,
        soname = file_name,
        exports = ctx.attr.exports,
    )

    cc = configure(ctx)
    library = cc_common.create_library_to_link(
        actions = ctx.actions,
        cc_toolchain = cc.toolchain,
        dynamic_library = linked.file,
        feature_configuration = cc.features,
        interface_library = linked.import_library,
    )
    own = cc_common.create_linker_input(owner = ctx.label, libraries = depset([library]))
    inputs = depset([own], transitive = [depset(linked.dynamic_inputs, order = "topological")], order = "topological")
    return [
        # The file itself is not among the runfiles. A wheel ships it where it is listed or linked.
        DefaultInfo(files = depset([linked.file]), runfiles = linked.runfiles.merge(data_runfiles(ctx))),
        CcInfo(
            compilation_context = ctx.attr.library[CcInfo].compilation_context,
            linking_context = cc_common.create_linking_context(linker_inputs = inputs),
        ),
        MlNativeInfo(files = depset([native_file(linked.file, kind = "library")])),
        OutputGroupInfo(_validation = depset(linked.validation)),
    ]

_ml_shared_library = rule(
    implementation = _ml_shared_library_impl,
    attrs = _ATTRS | TOOL_ATTRS | {
        "library": attr.label(aspects = [cc_graph], providers = [CcInfo]),
        "_abi": attr.label(default = "//rules/settings:abi"),
    },
    # Hidden visibility, inherited from an extension, would leave nothing for `exports` to export.
    cfg = default_visibility,
    fragments = ["cpp"],
    provides = [CcInfo],
    toolchains = use_cc_toolchain(mandatory = True),
)

DOCUMENTED = struct(link = _ml_shared_library)

def ml_shared_library(name, **kwargs):
    """Builds a library with a SONAME, of which several extensions share one instance.

    It holds its sources and all of its direct `deps`. Dependents get their headers, and link to it.

    Args:
      name: The target's name.
      **kwargs: The attributes below, and those of `ml_cuda_library`.
    """
    declare_linked(_ml_shared_library, _ATTRS, name, kwargs)
