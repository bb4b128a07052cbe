"""Which JAX release a build is for: the flag, else the environment, else the first declared."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")

# The generated `@jax` loads this.
visibility("public")

_FLAG = "--@rules_ml_wheel//rules/settings:jax_version"

def _jax_release_impl(ctx):
    available = ctx.attr.available
    if not available:
        fail("No JAX release is declared. Add jax.release to MODULE.bazel.")
    flag = ctx.attr._flag[BuildSettingInfo].value.strip()
    release = flag or ctx.attr.requested or available[0]
    if release not in available:
        fail("%s names JAX %r, which is not declared. Set it to one of %s, or add jax.release(version = %r) to MODULE.bazel and pin it." % (
            _FLAG if flag else ctx.attr.requested_variable,
            release,
            ", ".join(available),
            release,
        ))
    return [
        config_common.FeatureFlagInfo(value = release),
        platform_common.TemplateVariableInfo({"JAX_BUILD_TAG": release.replace(".", ""), "JAX_VERSION": release}),
    ]

jax_release = rule(
    implementation = _jax_release_impl,
    doc = "The current release, for `@jax` to select on, and as make variables.",
    attrs = {
        "available": attr.string_list(),
        "requested": attr.string(),
        "requested_variable": attr.string(),
        "_flag": attr.label(default = "//rules/settings:jax_version"),
    },
)
