"""The glibc that the C++ toolchain says it builds for."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")
load("//rules/private/wheel:compiler.bzl", "without_compiler")

visibility("private")

_OURS = "rules_ml_wheel_glibc_"

def _toolchain_glibc_impl(ctx):
    libc = getattr(find_cc_toolchain(ctx, mandatory = False), "libc", None) or ""
    glibc = libc.removeprefix(_OURS) if libc.startswith(_OURS) else "none"
    return [BuildSettingInfo(value = glibc), config_common.FeatureFlagInfo(value = glibc)]

toolchain_glibc = rule(
    implementation = _toolchain_glibc_impl,
    doc = "Such as `2_28` for our toolchain, which states it in `target_libc`, and `none` for any other.",
    cfg = without_compiler,
    toolchains = use_cc_toolchain(mandatory = False),
)
