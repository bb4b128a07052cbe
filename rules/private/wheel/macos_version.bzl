"""The oldest macOS that the C++ toolchain links for."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")
load("//rules/private:systems.bzl", "MACOS", "SYSTEM_ATTRS", "target_system")
load("//rules/private:version.bzl", "release_numbers")
load("//rules/private/cc:libraries.bzl", "configure", "link_flags")
load(":compiler.bzl", "without_compiler")

visibility("private")

# What stands before the version. A version in the target's triple wins over the options.
_MARKS = [["-apple-macosx", "-apple-macos"], ["-mmacosx-version-min=", "-mmacos-version-min="]]

def _macos_version_impl(ctx):
    has_flags = target_system(ctx) == MACOS and find_cc_toolchain(ctx, mandatory = False)
    flags = link_flags(configure(ctx), ctx.fragments.cpp.linkopts) if has_flags else []
    for marks in _MARKS:
        stated = [release_numbers(flag.rpartition(mark)[2]) for flag in reversed(flags) for mark in marks if mark in flag]
        for numbers in [numbers for numbers in stated if numbers]:
            return [BuildSettingInfo(value = (numbers + [0])[:2])]
    return [BuildSettingInfo(value = [0, 0])]

macos_version = rule(
    implementation = _macos_version_impl,
    doc = "Two numbers, which are 0 if no flag states them.",
    attrs = SYSTEM_ATTRS,
    cfg = without_compiler,
    fragments = ["cpp"],
    toolchains = use_cc_toolchain(mandatory = False),
)
