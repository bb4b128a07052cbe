"""Tells the build backend which Python a build is for, and the flags that choose another."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":platforms.bzl", "PYTHONS")
load(":setting.bzl", "python_flags")

visibility("private")

def _python_choices_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".json")
    has_pinned_headers = ctx.attr._glibc[BuildSettingInfo].value != "none"
    ctx.actions.write(output, json.encode({
        "current": ctx.attr._current[config_common.FeatureFlagInfo].value,
        "flags": {abi: ["--%s=%s" % pair for pair in python_flags("3." + abi.removeprefix("cp3")).items()] for abi in PYTHONS},
        "host_headers": [] if has_pinned_headers else ["--%s=%s" % (Label("//rules/settings:python_headers"), Label("@ml_wheel_python//:headers"))],
    }))
    return [DefaultInfo(files = depset([output]))]

python_choices = rule(
    implementation = _python_choices_impl,
    attrs = {"_current": attr.label(default = ":current"), "_glibc": attr.label(default = ":toolchain_glibc")},
)
