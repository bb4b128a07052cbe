"""The glibc that the C++ toolchain says it builds for."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")

visibility("private")

def _toolchain_glibc_impl(ctx):
    libc = getattr(find_cc_toolchain(ctx, mandatory = False), "libc", None) or ""
    glibc = libc.removeprefix("manylinux_") if libc.startswith("manylinux_") else "none"
    return [BuildSettingInfo(value = glibc), config_common.FeatureFlagInfo(value = glibc)]

toolchain_glibc = rule(
    implementation = _toolchain_glibc_impl,
    doc = "`2_28` if the toolchain's `target_libc` is `manylinux_2_28`, and `none` for a toolchain that does not say.",
    toolchains = use_cc_toolchain(mandatory = False),
)
