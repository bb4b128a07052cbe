"""`ml_extension`."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@rules_cc//cc:find_cc_toolchain.bzl", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("@rules_python//python:defs.bzl", "PyInfo")
load("//rules/private:names.bzl", "is_made_of")
load("//rules/private:providers.bzl", "MlNativeInfo", "native_file")
load("//rules/private:systems.bzl", "OTHER_SYSTEMS", "WINDOWS", "extension_file_name", "is_one_of", "other_system")
load("//rules/private/python:limited_api.bzl", "LIMITED_API_ATTR", "LIMITED_API_ATTRS", "binary_floor", "limited_api")
load("//rules/private/tool:actions.bzl", "TOOL_ATTRS")
load(":binary.bzl", "BinaryInfo")
load(":graph.bzl", "cc_graph")
load(":link.bzl", "LINK_ATTRS", "data_runfiles", "declare_linked", "link")
load(":transitions.bzl", "default_visibility", "extension_visibility", "into_data", "into_extension")

visibility("//rules/...")

ExtensionInfo = provider(
    doc = "An extension's parts, for a rule that ships it under another name.",
    fields = {
        "binary": "BinaryInfo, or None",
        "exports": "list of globs for symbols",
        "file": "File",
        "graphs": "list of the CcGraphInfos below it",
        "libraries": "list of the shared library Files that it links to",
        "limited_api": "int: the minor number of the oldest Python that it runs on, or 0 if it is for one Python",
        "module": "string: the name that Python imports",
        "runfiles": "runfiles, without `file`",
    },
)

PYTHON_ATTRS = {
    "data": attr.label_list(doc = "Files that the module needs when it runs.", allow_files = True, cfg = into_data),
    "imports": attr.string_list(doc = "Folders to add to the import path of dependents, as for `py_library`."),
    "module_name": attr.string(doc = "The name that Python imports. By default, that of the file of `binary`, or else the target's."),
}

BINARY_FLAG = {"has_binary": attr.bool()}

_ATTRS = LIMITED_API_ATTR | LINK_ATTRS | PYTHON_ATTRS | {
    "binary": attr.label(
        doc = """A `cc_binary` with `linkshared`, or an alias, a symlink or a `copy_file` of one, as `pybind_extension` and `nanobind_extension` make.

It takes the place of `srcs`, `deps` and the compiler's options. In a wheel, this target's files replace its own.""",
    ),
    "exports": attr.string_list(
        doc = "Symbols to export besides `PyInit_<module>`. Under hidden visibility, the source must mark them visible.",
    ),
    "hidden_visibility": attr.bool(
        doc = "Whether to compile the sources and all static dependencies with hidden visibility.",
        default = True,
    ),
}

def _module_name(ctx, binary):
    name = ctx.attr.module_name or (binary.file.basename.partition(".")[0] if binary else paths.basename(ctx.label.name))
    if not is_made_of(name, "_") or name[0].isdigit():
        fail("The module would be named %r, which Python cannot import. Set `module_name`, without .so." % name)
    return name

def python_info(ctx, sources = []):
    """Lets a `py_library` or a `py_test` have the target in `deps`, as well as in `data`."""
    repository = ctx.label.workspace_name or ctx.workspace_name
    return PyInfo(
        imports = depset([paths.normalize(paths.join(repository, ctx.label.package, path)) for path in ctx.attr.imports]),
        transitive_sources = depset(sources),
        uses_shared_libraries = True,
    )

def _ml_extension_impl(ctx):
    binary = ctx.attr.library[0][BinaryInfo] if BinaryInfo in ctx.attr.library[0] else None
    name, system = _module_name(ctx, binary), other_system(ctx)
    floor = binary_floor(ctx, binary) if binary else limited_api(ctx)
    if system and ctx.attr.is_variant:
        fail("`torch_extension`, `torch_library` and `ml_abi_extension` build only for Linux so far, and the target is %s." % OTHER_SYSTEMS[system])
    linked = link(
        ctx,
        library = ctx.attr.library[0],
        hidden_library = ctx.attr.hidden_library[0] if ctx.attr.hidden_visibility else None,
        file_name = ("%s.so" % paths.basename(ctx.label.name)) if ctx.attr.is_variant else extension_file_name(system, name, floor),
        soname = extension_file_name(system, name, False),
        entry_point = "PyInit_" + name if ctx.attr.is_module else "",
        exports = ctx.attr.exports,
        framework = ctx.attr.framework,
    )
    runfiles = linked.runfiles.merge(data_runfiles(ctx))
    native = native_file(linked.file, kind = "extension", binary = binary, exports = linked.exports, limited_api = floor, providers = linked.libraries)
    return [
        DefaultInfo(files = depset([linked.file]), runfiles = ctx.runfiles([linked.file]).merge(runfiles)),
        ExtensionInfo(binary = binary, exports = linked.exports, file = linked.file, graphs = linked.graphs, libraries = linked.libraries, limited_api = floor, module = name, runfiles = runfiles),
        MlNativeInfo(files = depset([native])),
        OutputGroupInfo(_validation = depset(linked.validation)),
        python_info(ctx),
    ]

_PRIVATE_ATTRS = BINARY_FLAG | {"framework": attr.label(), "is_for_windows": attr.bool(), "is_module": attr.bool(default = True), "is_variant": attr.bool()}

_ml_extension = rule(
    implementation = _ml_extension_impl,
    attrs = LIMITED_API_ATTRS | TOOL_ATTRS | _ATTRS | _PRIVATE_ATTRS | {
        "hidden_library": attr.label(aspects = [cc_graph], cfg = extension_visibility, providers = [CcInfo]),
        # A transition reaches every dependency, and a shared cc_binary that was compiled hidden
        # would export nothing. So shared libraries come from here; nothing else here is built.
        "library": attr.label(aspects = [cc_graph], cfg = default_visibility, providers = [CcInfo]),
    },
    cfg = into_extension,
    fragments = ["cpp"],
    toolchains = use_cc_toolchain(mandatory = True),
)

DOCUMENTED = struct(link = _ml_extension)

def ml_extension(name, **kwargs):
    """Builds C++ into the Python extension `<name>.so`, or `<name>.pyd` on Windows, which exports only its entry point.

    Python's headers are added to `deps`.

    Args:
      name: The target's name.
      **kwargs: The attributes below, and those of `ml_cuda_library`.
    """
    declare_extension(name, kwargs)

def declare_extension(name, kwargs, gpu_deps = [], target_name = ""):
    """As `ml_extension`. With `is_module = False` the file has no entry point, and takes nothing from Python."""
    declare_linked(
        _ml_extension,
        _ATTRS | _PRIVATE_ATTRS,
        name,
        kwargs | {"has_binary": bool(kwargs.get("binary")), "is_for_windows": is_one_of([WINDOWS])},
        gpu_deps = gpu_deps,
        target_name = target_name,
        edges = ["hidden_library", "library"],
        more_deps = [Label("//rules/private/python:headers")] if kwargs.get("is_module", True) else [],
    )
