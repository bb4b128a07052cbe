"""Reads and remakes the LibraryToLinks and LinkerInputs of a link."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")

visibility("//rules/...")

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
