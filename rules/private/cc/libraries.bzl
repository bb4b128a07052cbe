"""Reads and remakes the LibraryToLinks and LinkerInputs of a link."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_shared_library_info.bzl", "CcSharedLibraryInfo")
load("//rules/private:macros.bzl", "helper_name")
load("//rules/private/tool:actions.bzl", "run_action")
load(":graph.bzl", "arrows")

visibility("//rules/...")

def configure(ctx, without = [], more = []):
    toolchain = find_cc_toolchain(ctx)
    return struct(
        toolchain = toolchain,
        features = cc_common.configure_features(
            ctx = ctx,
            cc_toolchain = toolchain,
            requested_features = ctx.features + more + ["static_linking_mode"],
            unsupported_features = ctx.disabled_features + without,
        ),
    )

def is_enabled(cc, feature):
    return cc_common.is_enabled(feature_configuration = cc.features, feature_name = feature)

def is_msvc_style(cc):
    return cc.toolchain.compiler in ("clang-cl", "msvc-cl")

def link_flags(cc, more = []):
    """The toolchain's flags for a shared object, with `more` where the user's go."""
    return cc_common.get_memory_inefficient_command_line(
        action_name = ACTION_NAMES.cpp_link_dynamic_library,
        feature_configuration = cc.features,
        variables = cc_common.create_link_variables(
            cc_toolchain = cc.toolchain,
            feature_configuration = cc.features,
            is_linking_dynamic_library = True,
            user_link_flags = more,
        ),
    )

def archives_request(linker_inputs):
    """The archives in the linker's order: a struct of a request's `fields`, and the `files` that those name."""
    found = [(item.owner, library) for item in linker_inputs for library in item.libraries if archive_of(library)]
    return struct(
        fields = [{"is_whole": library.alwayslink, "label": arrows([owner]), "path": archive_of(library).path} for owner, library in found],
        files = [archive_of(library) for _, library in found],
    )

def dynamic_dep_inputs(targets):
    infos = [dep[CcSharedLibraryInfo] for dep in targets]
    below = [other for info in infos for other in info.dynamic_deps.to_list()]
    return depset([info.linker_input for info in infos + below]).to_list()

def archive_of(library):
    """The archive that a shared object takes, or None if the library is a dynamic one."""
    return library.pic_static_library or library.static_library

def static_library(ctx, cc, archive, alwayslink):
    return cc_common.create_library_to_link(
        actions = ctx.actions,
        alwayslink = alwayslink,
        cc_toolchain = cc.toolchain,
        feature_configuration = cc.features,
        pic_static_library = archive,
    )

def with_libraries(item, libraries):
    """A LinkerInput like `item`, with other libraries."""
    if libraries == list(item.libraries):
        return item
    return cc_common.create_linker_input(
        owner = item.owner,
        additional_inputs = depset(item.additional_inputs),
        libraries = depset(libraries),
        user_link_flags = item.user_link_flags,
    )

def scratch_name(ctx, archive, role = "archives"):
    return "%s/%x/%s" % (helper_name(ctx.label.name, role), hash(archive.short_path) & 0xFFFFFFFF, archive.basename)

def edited_archives(ctx, cc, item, action, is_wanted, doing, **request):
    """A LinkerInput like `item`, with edited copies of some of its archives.

    Args:
      ctx: The context of a rule with `TOOL_ATTRS`.
      cc: The result of `configure`.
      item: The LinkerInput.
      action: The action that copies an `archive` to its `output`.
      is_wanted: Says whether to edit an archive.
      doing: The start of the progress message.
      **request: The action's other fields.

    Returns:
      A LinkerInput.
    """
    libraries = []
    for library in item.libraries:
        archive = archive_of(library)
        if archive and is_wanted(archive):
            name = scratch_name(ctx, archive, action)
            copy = ctx.actions.declare_file(name)
            run_action(
                ctx,
                action,
                request_name = name + ".request",
                request = request | {"archive": archive.path, "output": copy.path},
                inputs = [archive],
                outputs = [copy],
                progress_message = "%s %s" % (doing, archive.short_path),
            )
            library = static_library(ctx, cc, copy, library.alwayslink)
        libraries.append(library)
    return with_libraries(item, libraries)
