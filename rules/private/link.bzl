"""Links a shared object. `ml_extension` and `ml_shared_library` both come down to this."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common", "cc_library")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain")
load(":cc_graph.bzl", "CcGraphInfo", "check_linked_once", "direct_owners")
load(":macros.bzl", "COMMON", "helper_kwargs", "helper_name", "omit", "pick")
load(":names.bzl", "is_made_of")

visibility("private")

def declare_linked(link_rule, link_attrs, name, kwargs, more_deps = [], edges = ["library"]):
    """Declares a `cc_library` that compiles, and the rule that links it.

    Args:
      link_rule: The linking rule.
      link_attrs: Its public attributes. The library gets all others.
      name: The linking target's name.
      kwargs: The macro's arguments.
      more_deps: Dependencies to add to the user's.
      edges: The attributes through which the linking rule takes the library.
    """
    own = COMMON + link_attrs.keys()
    library = helper_name(name, "objects")
    cc_library(
        name = library,
        alwayslink = True,
        linkstatic = True,
        deps = (kwargs.get("deps") or []) + more_deps,
        **(omit(kwargs, own + ["deps"]) | helper_kwargs(kwargs))
    )
    link_rule(name = name, **({edge: library for edge in edges} | pick(kwargs, own + ["features"])))

def configure(ctx):
    toolchain = find_cc_toolchain(ctx)
    return struct(
        toolchain = toolchain,
        features = cc_common.configure_features(
            ctx = ctx,
            cc_toolchain = toolchain,
            requested_features = ctx.features + ["static_linking_mode"],
            unsupported_features = ctx.disabled_features,
        ),
    )

def link(ctx, *, static, dynamic, file_name, exports, flags, whole_direct_deps):
    """Links the library and its static dependencies.

    Args:
      ctx: The rule's context.
      static: The helper library, in the configuration that static libraries are taken from.
      dynamic: The same, in the one that shared libraries and runfiles are taken from.
      file_name: The output's name, in the target's folder.
      exports: The symbols to export.
      flags: More flags for the linker.
      whole_direct_deps: Whether to keep all of the direct dependencies, used or not.

    Returns:
      A struct of the `file`, the `dynamic_inputs` that it links to, their Files as `libraries`, and
      the `runfiles` for those.
    """
    cc = configure(ctx)
    inputs = static[CcInfo].linking_context.linker_inputs.to_list()
    check_linked_once(ctx.label, static[CcGraphInfo], inputs)
    whole = direct_owners(static[CcGraphInfo], inputs) if whole_direct_deps else {}
    shared = {
        _key(item, library): library
        for item in dynamic[CcInfo].linking_context.linker_inputs.to_list()
        for library in item.libraries
        if _is_dynamic(library)
    }
    inputs = [_adjusted(ctx, cc, item, shared, item.owner in whole) for item in inputs]

    script = ctx.actions.declare_file(ctx.label.name + ".lds")
    ctx.actions.write(script, _version_script(exports))
    linked = cc_common.link(
        actions = ctx.actions,
        name = helper_name(ctx.label.name, "linked"),
        additional_inputs = [script],
        cc_toolchain = cc.toolchain,
        feature_configuration = cc.features,
        link_deps_statically = True,
        linking_contexts = [cc_common.create_linking_context(linker_inputs = depset(inputs, order = "topological"))],
        output_type = "dynamic_library",
        stamp = 0,
        user_link_flags = ["-Wl,--version-script=" + script.path, "-Wl,--no-undefined-version"] + flags,
    ).library_to_link

    # cc_common.link chooses its own file name, always in the same folder, so $ORIGIN still holds.
    file = ctx.actions.declare_file(paths.join(paths.dirname(ctx.label.name), file_name))
    ctx.actions.symlink(output = file, target_file = linked.resolved_symlink_dynamic_library or linked.dynamic_library)

    needed = [(item, [lib for lib in item.libraries if _is_dynamic(lib)]) for item in inputs]
    libraries = [lib.dynamic_library for _, libs in needed for lib in libs if lib.dynamic_library]
    return struct(
        dynamic_inputs = [
            cc_common.create_linker_input(owner = item.owner, libraries = depset(libs))
            for item, libs in needed
            if libs
        ],
        file = file,
        libraries = libraries,
        runfiles = ctx.runfiles(libraries).merge(dynamic[DefaultInfo].default_runfiles),
    )

def data_runfiles(ctx):
    return ctx.runfiles(ctx.files.data).merge_all([dep[DefaultInfo].default_runfiles for dep in ctx.attr.data])

def _is_dynamic(library):
    return not (library.static_library or library.pic_static_library)

def _key(item, library):
    return (item.owner, (library.dynamic_library or library.interface_library).basename)

def _adjusted(ctx, cc, item, shared, is_whole):
    libraries = []
    for library in item.libraries:
        if _is_dynamic(library):
            library = shared.get(_key(item, library), library)
        elif is_whole and not library.alwayslink:
            library = cc_common.create_library_to_link(
                actions = ctx.actions,
                alwayslink = True,
                cc_toolchain = cc.toolchain,
                feature_configuration = cc.features,
                pic_static_library = library.pic_static_library,
                static_library = library.static_library,
            )
        libraries.append(library)
    if libraries == list(item.libraries):
        return item
    return cc_common.create_linker_input(
        owner = item.owner,
        additional_inputs = depset(item.additional_inputs),
        libraries = depset(libraries),
        user_link_flags = item.user_link_flags,
    )

def _version_script(exports):
    """Hidden visibility is not enough: templates of std:: and prebuilt archives escape it."""
    if not exports:
        fail("`exports` is empty. List the symbols that others may use, or \"*\" for all.")
    for symbol in exports:
        if not is_made_of(symbol, "_*?:.$"):
            fail("`exports` has %r. Use C names, or C++ names with ::, and * and ? as wildcards, as in \"runtime::*\"." % symbol)
    if "*" in exports:
        return "{ global: *; };\n"
    lines = ["    extern \"C++\" { %s; };" % symbol if "::" in symbol else "    %s;" % symbol for symbol in exports]
    return "\n".join(["{", "  global:"] + lines + ["  local: *;", "};", ""])
