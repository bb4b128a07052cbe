"""Takes apart a shared `cc_binary` that another macro made, so that it can be linked again."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//rules/private:systems.bzl", "is_shared_object")
load("//rules/private/python:limited_api.bzl", "defined_floor")
load(":graph.bzl", "CcGraphInfo", "cc_graph", "targets_in", "walk")
load(":libraries.bzl", "configure", "dynamic_dep_inputs", "static_library")

visibility("//rules/...")

BinaryInfo = provider(
    doc = "What a `binary` attribute names.",
    fields = {
        "features": "struct of the lists of the toolchain's features that it has `on` and `off`",
        "file": "File that it names, which may be a copy of `linked`",
        "headers": "depset of the header Files that its sources may include",
        "limited_api": "int: the minor number in its Py_LIMITED_API, or 0",
        "linked": "File: the output of the `cc_binary`",
    },
)

_PartsInfo = provider(
    doc = "What goes into the link of a `cc_binary`.",
    fields = ["contexts", "features", "files", "headers", "is_static", "limited_api", "linked", "linker_files", "linkopts", "runfiles"],
)

# Macros give a linked file its name by a copy or a symlink. A genrule may also edit it.
_COPYING = ("CopyFile", "ExecutableSymlink", "FileWrite", "Symlink")
_COPY_EDGES = ["src", "srcs"]

def _parts_impl(target, ctx):
    attr = ctx.rule.attr
    if ctx.rule.kind != "cc_binary":
        copied = [dep[_PartsInfo] for dep in targets_in(attr, _COPY_EDGES) if _PartsInfo in dep]
        is_copy = all([action.mnemonic in _COPYING for action in target.actions])
        return copied if len(copied) == 1 and is_copy and CcInfo not in target else []
    if not attr.linkshared:
        return []
    infos = [dep[CcInfo] for dep in attr.deps if CcInfo in dep]
    dynamic = cc_common.create_linking_context(linker_inputs = depset(dynamic_dep_inputs(attr.dynamic_deps)))
    below = [dep[DefaultInfo].default_runfiles for dep in attr.data + attr.deps + attr.dynamic_deps]
    return [_PartsInfo(
        contexts = [info.linking_context for info in infos] + [dynamic],
        features = struct(off = ctx.disabled_features, on = ctx.features),
        # Its own objects, since only the rule knows all that it compiles them with.
        files = target[OutputGroupInfo].compilation_outputs.to_list() + ctx.rule.files.srcs,
        headers = depset(transitive = [info.compilation_context.headers for info in infos]),
        is_static = attr.linkstatic,
        limited_api = defined_floor(ctx, depset(transitive = [info.compilation_context.defines for info in infos])),
        linked = target[DefaultInfo].files_to_run.executable,
        linker_files = ctx.rule.files.additional_linker_inputs + [file for dep in attr.deps if CcInfo not in dep for file in dep[DefaultInfo].files.to_list()],
        linkopts = _linkopts(ctx),
        runfiles = ctx.runfiles(ctx.rule.files.data).merge_all(below),
    )]

def _linkopts(ctx):
    attr = ctx.rule.attr
    located = {dep.label: dep for dep in attr.additional_linker_inputs + attr.deps + attr.srcs + attr.data}.values()
    variables = {}
    for dep in [dep for dep in attr.toolchains if platform_common.TemplateVariableInfo in dep]:
        variables |= dep[platform_common.TemplateVariableInfo].variables
    expanded = [ctx.expand_make_variables("linkopts", ctx.expand_location(text, located), variables) for text in attr.linkopts]

    # Its objects become an archive, whose entry point this flag would hide. The version script does its job.
    return [word for text in expanded for word in ctx.tokenize(text) if word.replace("=", ",") != "-Wl,--exclude-libs,ALL"]

_parts = aspect(implementation = _parts_impl, apply_to_generating_rules = True, attr_aspects = _COPY_EDGES, fragments = ["cpp"])

def _binary_objects_impl(ctx):
    binary = ctx.attr.binary
    named = [file for file in ctx.files.binary if is_shared_object(file.basename)]
    if _PartsInfo not in binary or len(named) != 1:
        fail("`binary` is %s. Name a `cc_binary` with `linkshared = True`, or an alias, a symlink or a `copy_file` of one. List any other extension in the wheel's `deps`." % binary.label)
    parts = binary[_PartsInfo]
    if not parts.is_static:
        fail("`binary` is %s, which has `linkstatic = False` and so may share its libraries with others. List it in the wheel's `deps` as it is." % binary.label)

    cc = configure(ctx, parts.features.off, parts.features.on)
    objects = depset([file for file in parts.files if file.extension in ("o", "obj") or file.is_directory and "/_objs/" in file.path])
    own, _ = cc_common.create_linking_context_from_compilation_outputs(
        actions = ctx.actions,
        name = ctx.label.name,
        additional_inputs = parts.linker_files,
        alwayslink = True,
        cc_toolchain = cc.toolchain,
        compilation_outputs = cc_common.create_compilation_outputs(objects = objects, pic_objects = objects),
        disallow_dynamic_library = True,
        feature_configuration = cc.features,
        user_link_flags = parts.linkopts,
    )
    prebuilt = cc_common.create_linker_input(owner = ctx.label, libraries = depset([lib for file in parts.files for lib in _prebuilt(ctx, cc, file)]))
    inputs = [own.linker_inputs, depset([prebuilt])] + [context.linker_inputs for context in parts.contexts]
    node = [step.node for step in walk([binary[CcGraphInfo]]) if step.node.shared_library == parts.linked][0]
    return [
        BinaryInfo(features = parts.features, file = named[0], headers = parts.headers, limited_api = parts.limited_api, linked = parts.linked),
        CcGraphInfo(
            children = node.children,
            exports_all = True,
            frameworks = node.frameworks,
            gpu = node.gpu,
            headers = [],
            label = ctx.label,
            linker_inputs = depset(),
            relocatable = None,
            root = ctx.bin_dir.path,
            shared_library = None,
        ),
        CcInfo(linking_context = cc_common.create_linking_context(linker_inputs = depset(transitive = inputs, order = "topological"))),
        DefaultInfo(runfiles = parts.runfiles),
    ]

def _prebuilt(ctx, cc, file):
    if is_shared_object(file.basename):
        return [cc_common.create_library_to_link(actions = ctx.actions, cc_toolchain = cc.toolchain, dynamic_library = file, feature_configuration = cc.features)]
    return [static_library(ctx, cc, file, file.extension == "lo")] if file.extension in ("a", "lib", "lo") else []

binary_objects = rule(
    implementation = _binary_objects_impl,
    attrs = {"binary": attr.label(allow_files = True, aspects = [_parts, cc_graph])},
    fragments = ["cpp"],
    toolchains = use_cc_toolchain(mandatory = True),
)
