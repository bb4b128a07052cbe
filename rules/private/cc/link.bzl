"""Links a shared object. `ml_extension` and `ml_shared_library` both come down to this."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("@rules_cc//cc/common:cc_shared_library_info.bzl", "CcSharedLibraryInfo")
load("//rules/private:macros.bzl", "COMMON", "helper_kwargs", "helper_name", "omit", "pick")
load("//rules/private:names.bzl", "relative_path")
load("//rules/private:systems.bzl", "LINUX", "MACOS", "SYSTEM_ATTRS", "WINDOWS", "other_system")
load("//rules/private/frameworks:providers.bzl", "FrameworkInfo")
load("//rules/private/gpu:device_link.bzl", "device_link")
load("//rules/private/gpu:library.bzl", "declare_library")
load(":binary.bzl", "BinaryInfo", "binary_objects")
load(":exports.bzl", "check_exports", "export_patterns")
load(":graph.bzl", "CcGraphInfo", "cc_graph", "check_one_configuration", "direct_owners", "walk")
load(":libraries.bzl", "archive_of", "configure", "dynamic_dep_inputs", "edited_archives", "is_enabled", "link_flags", "scratch_name", "static_library", "with_libraries")
load(":linkers.bzl", "LINKER_ATTRS", "has_own_export_list", "linker_options")
load(":sharing.bzl", "SHARING_ATTRS", "archives_in", "check_copies", "check_dll_copies", "find_holders")
load(":transitions.bzl", "default_visibility")

visibility("//rules/...")

LINK_ATTRS = LINKER_ATTRS | SHARING_ATTRS | SYSTEM_ATTRS | {
    "dynamic_deps": attr.label_list(
        doc = "`cc_shared_library` targets to link to, as for `cc_binary`.",
        aspects = [cc_graph],
        cfg = default_visibility,
        providers = [CcSharedLibraryInfo],
    ),
}

def declare_linked(link_rule, link_attrs, name, kwargs, more_deps = [], gpu_deps = [], edges = ["library"], target_name = ""):
    """Declares a `cc_library` that compiles or the helper for a `binary`, and the rule that links it.

    Args:
      link_rule: The linking rule.
      link_attrs: Its public attributes. The library gets all others.
      name: The linking target's name.
      kwargs: The macro's arguments.
      more_deps: Dependencies to add to the user's.
      gpu_deps: More of those, if there is GPU code.
      edges: The attributes through which the linking rule takes the library.
      target_name: That of the target which the user named, if it is another.
    """
    own = COMMON + link_attrs.keys()
    library = helper_name(name, "objects")
    fixed = {"alwayslink": True, "deps": (kwargs.get("deps") or []) + more_deps, "linkstatic": True}
    if "binary" not in link_attrs or not kwargs.get("binary"):
        declare_library(library, omit(kwargs, own) | helper_kwargs(kwargs) | fixed, gpu_deps = gpu_deps, target_name = target_name or name)
    elif any(omit(kwargs, own + ["features"]).values()):
        given = [key for key, value in omit(kwargs, own + ["features"]).items() if value]
        fail("`binary` brings its own sources, options and dependencies. Set `%s` on that target." % "`, `".join(given))
    else:
        binary_objects(name = library, **(pick(kwargs, ["binary", "features"]) | helper_kwargs(kwargs)))
    link_rule(name = name, **({edge: library for edge in edges} | omit(pick(kwargs, own + ["features"]), ["binary"])))

def link(ctx, *, library, file_name, soname, exports, hidden_library = None, entry_point = "", framework = None):
    """Links the library and its static dependencies.

    Args:
      ctx: The context of a rule with `LINK_ATTRS` and `TOOL_ATTRS`.
      library: The helper library.
      file_name: The output's name, in the target's folder.
      soname: The name by which other files are to need it.
      exports: The symbols to export, besides the entry point.
      hidden_library: The helper library again, if static libraries come from another configuration.
      entry_point: An extension's. Without one, all of the direct dependencies are kept, used or not.
      framework: A target with a FrameworkInfo that holds whether or not the library depends on it.

    Returns:
      A struct of the `file`, the globs for what it `exports`, the `graphs` below it, the
      `dynamic_inputs` that it links to, their Files as `libraries`, the `runfiles` for those, the
      Files for the `validation` output group, and for a DLL, its `import_library`.
    """
    system = other_system(ctx)
    features = library[BinaryInfo].features if BinaryInfo in library else struct(off = [], on = [])

    # The toolchain would name a dylib after the linker's output.
    cc = configure(ctx, features.off + (["set_install_name"] if system == MACOS else []), features.on)
    patterns = export_patterns([entry_point] + exports if entry_point else exports)
    plain_inputs = _linker_inputs(library)
    has_own_list = has_own_export_list(ctx, system, ctx.fragments.cpp.linkopts + [flag for item in plain_inputs for flag in item.user_link_flags])

    # A list cannot export what was compiled hidden.
    is_hidden = hidden_library and not has_own_list
    static = hidden_library if is_hidden else library
    inputs = _with_shared_libraries(_linker_inputs(static), plain_inputs) + dynamic_dep_inputs(ctx.attr.dynamic_deps)
    check_one_configuration(ctx.label, static[CcGraphInfo], inputs)

    dynamic = [(item.owner, [lib for lib in item.libraries if not archive_of(lib)]) for item in inputs]
    libraries = [lib.dynamic_library for _, libs in dynamic for lib in libs if lib.dynamic_library]
    graphs = [dep[CcGraphInfo] for dep in [library] + ctx.attr.dynamic_deps]
    holders = find_holders(graphs, libraries)
    held = archives_in([item for step in holders for item in step.node.linker_inputs.to_list()])
    direct = direct_owners(static[CcGraphInfo], inputs)
    if not entry_point:
        # It must offer its direct dependencies itself, unless another library is sure to.
        offered = archives_in([item for step in holders if step.node.exports_all for item in step.node.linker_inputs.to_list()])
        held = {owner: None for owner in held if owner in offered or owner not in direct}
        inputs = [_whole(ctx, cc, item) if item.owner in direct else item for item in inputs]
    elif is_hidden and not (system or is_enabled(cc, "thin_lto")):
        near = direct | {static.label: None}

        # Without PyMODINIT_FUNC the entry point was compiled hidden, which no linker option undoes.
        inputs = [
            edited_archives(ctx, cc, item, "unhide", lambda archive: not archive.is_source, "Exposing %s in" % entry_point, symbol = entry_point) if item.owner in near else item
            for item in inputs
        ]
    inputs = _held_last(ctx, cc, inputs, held)

    # Device code cannot call into a shared library, so if there is any of its own, it also takes what those hold.
    units = [step.node.relocatable for step in walk([static[CcGraphInfo]], lambda node: not node.shared_library) if step.node.relocatable]
    device = device_link(ctx, cc, units, inputs) if any([unit.owner not in held for unit in units]) else None
    objects = depset([device.object] if device else [])
    inputs = device.inputs if device else inputs

    file = ctx.actions.declare_file(paths.join(paths.dirname(ctx.label.name), file_name))
    frameworks = depset([framework[FrameworkInfo]] if framework else [], transitive = [graph.frameworks for graph in graphs]).to_list()
    optional_names = [name for some in frameworks + depset(transitive = [graph.gpu for graph in graphs]).to_list() for name in some.optional_libraries]
    optional = depset([lib for lib in libraries if lib.basename in optional_names]).to_list()
    options = linker_options(
        ctx,
        cc,
        system,
        entry_point = entry_point,
        linker_inputs = [item for item in inputs if item.owner not in held],
        patterns = None if has_own_list else patterns,
        soname = soname,
    )
    required = [with_libraries(item, [lib for lib in item.libraries if lib.dynamic_library not in optional]) for item in inputs]
    required = [item if item.owner == library.label and BinaryInfo not in library else _unstripped(item) for item in required]
    linked = cc_common.link(
        actions = ctx.actions,
        name = options.name,
        additional_inputs = options.inputs + optional,
        additional_outputs = options.outputs,
        cc_toolchain = cc.toolchain,
        compilation_outputs = cc_common.create_compilation_outputs(objects = objects, pic_objects = objects),
        feature_configuration = cc.features,
        link_deps_statically = True,
        linking_contexts = [cc_common.create_linking_context(linker_inputs = depset(required, order = "topological"))],
        output_type = "dynamic_library",
        stamp = 0,
        user_link_flags = options.flags + _as_needed(ctx, cc, file, optional, any([some.is_for_later_releases for some in frameworks])),
    ).library_to_link

    # cc_common.link chooses its own file name, in the same folder wherever $ORIGIN must still hold.
    ctx.actions.symlink(output = file, target_file = linked.resolved_symlink_dynamic_library or linked.dynamic_library)
    advice = "".join([some.without_module for some in frameworks])
    validation = check_exports(ctx, file, system or LINUX, [] if has_own_list else exports, "" if system else entry_point, advice)
    if system == WINDOWS:
        validation += check_dll_copies(ctx, inputs, holders, entry_point)
    elif not system:
        validation += check_copies(ctx, file, graphs, inputs, holders)
    return struct(
        dynamic_inputs = [cc_common.create_linker_input(owner = owner, libraries = depset(libs)) for owner, libs in dynamic if libs],
        exports = patterns + ["*"] if has_own_list else patterns,
        file = file,
        graphs = graphs,
        import_library = (options.outputs + [linked.interface_library])[0] if system == WINDOWS else None,
        libraries = libraries,
        runfiles = ctx.runfiles(libraries).merge_all([dep[DefaultInfo].default_runfiles for dep in [library] + ctx.attr.dynamic_deps]),
        validation = validation,
    )

def data_runfiles(ctx):
    return ctx.runfiles(ctx.files.data).merge_all([dep[DefaultInfo].default_runfiles for dep in ctx.attr.data])

def _linker_inputs(target):
    return target[CcInfo].linking_context.linker_inputs.to_list()

def _with_shared_libraries(inputs, others):
    """The inputs, with each dynamic library as it is among `others`."""

    def key(item, library):
        return (item.owner, (library.dynamic_library or library.interface_library).basename)

    shared = {key(item, lib): lib for item in others for lib in item.libraries if not archive_of(lib)}
    return [with_libraries(item, [lib if archive_of(lib) else shared.get(key(item, lib), lib) for lib in item.libraries]) for item in inputs]

def _unstripped(item):
    """nanobind-bazel strips in the link under `-c opt`. The wheel strips later, and keeps the symbols."""
    return cc_common.create_linker_input(
        additional_inputs = depset(item.additional_inputs),
        libraries = depset(item.libraries),
        owner = item.owner,
        user_link_flags = [flag for flag in item.user_link_flags if flag != "-Wl,-s"],
    ) if "-Wl,-s" in item.user_link_flags else item

def _whole(ctx, cc, item):
    return with_libraries(item, [
        static_library(ctx, cc, archive_of(lib), True) if archive_of(lib) and not lib.alwayslink else lib
        for lib in item.libraries
    ])

def _on_demand(ctx, cc, library):
    if not (archive_of(library) and library.alwayslink):
        return library

    # Bazel takes a name that ends in .lo only for a whole archive.
    renamed = ctx.actions.declare_file(scratch_name(ctx, archive_of(library)) + ".a")
    ctx.actions.symlink(output = renamed, target_file = archive_of(library))
    return static_library(ctx, cc, renamed, False)

def _held_last(ctx, cc, inputs, held):
    """What a shared library holds goes after it, so the linker takes only what that does not export."""
    if not any([item.owner in held for item in inputs]):
        return inputs
    static, dynamic, last = [], [], []
    for item in inputs:
        if item.owner in held:
            last.append(with_libraries(item, [_on_demand(ctx, cc, lib) for lib in item.libraries]))
        else:
            (static if any([archive_of(lib) for lib in item.libraries]) else dynamic).append(item)
    return static + dynamic + last

def _as_needed(ctx, cc, output, libraries, is_for_later_releases):
    """Bazel cannot put a flag around some of the libraries, so these are named by flags alone."""
    if not libraries:
        return []

    def in_runfiles(file):
        return paths.normalize(paths.join(ctx.workspace_name, file.short_path))

    ways = [relative_path(place(file), place(output)) for file in libraries for place in (in_runfiles, lambda file: file.path)]
    folders = ["-L" + file.dirname for file in libraries] + ["-Wl,-rpath,$ORIGIN/" + paths.dirname(way) for way in ways]
    names = ["-l:" + file.basename for file in libraries]

    # A framework may export its copy of the newer parts of libstdc++, which no later release need do. So those come first.
    runtime = [flag for flag in link_flags(cc) if flag.startswith("-l") and "stdc++" in flag] if is_for_later_releases else []
    return depset(folders).to_list() + ["-Wl,--push-state,--as-needed"] + runtime + names + ["-Wl,--pop-state"]
