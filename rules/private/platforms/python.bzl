"""Finds the ABI tag of the Python that a configuration builds for."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@ml_wheel_python//:host.bzl", "PYTHON_ABI")

visibility("//rules/...")

_TOOLCHAIN = "@bazel_tools//tools/python:toolchain_type"

# The value of the `python` setting below `python_independent`.
NO_PYTHON = "none"

def parse_python(text):
    """Reads a value of the `python` setting.

    Args:
      text: One like 3.12, 3.13t or 3.11-abi3.

    Returns:
      A struct of `abi`, `minor`, `is_free_threaded` and `is_limited`, or None for any other text.
    """
    ending = text.removeprefix("3.").lstrip("0123456789")
    minor = text.removeprefix("3.").removesuffix(ending)
    if not (text.startswith("3.") and minor and ending in ("", "t", "-abi3")):
        return None
    return struct(
        abi = "cp3%d%s" % (int(minor), ending.removesuffix("-abi3")),
        is_free_threaded = ending == "t",
        is_limited = ending == "-abi3",
        minor = int(minor),
    )

def chosen_python(ctx):
    """The parsed setting of a rule with `PYTHON_SETTING`, or None if the toolchain decides.

    Args:
      ctx: The rule's context.

    Returns:
      As `parse_python`.
    """
    text = ctx.attr._python[BuildSettingInfo].value
    if text == NO_PYTHON:
        fail("A target below `python_independent = True` depends on Python's headers or on a pinned package for one Python. Move it out.")
    if text and not parse_python(text):
        fail("--@rules_ml_wheel//rules/settings:python is %r. Use one like 3.12, 3.13t or 3.11-abi3." % text)
    return parse_python(text)

PYTHON_SETTING = {"_python": attr.label(default = "//rules/settings:python")}

def _python_abi_impl(ctx):
    chosen = chosen_python(ctx)
    if chosen:
        return [config_common.FeatureFlagInfo(value = chosen.abi)]

    toolchain = ctx.toolchains[_TOOLCHAIN]
    runtime = toolchain.py3_runtime if toolchain else None
    version = getattr(runtime, "interpreter_version_info", None)

    # A toolchain that states no version is one that runs the host's python3.
    abi = PYTHON_ABI
    if version and version.major:
        threading = "t" if "t" in (getattr(runtime, "abi_flags", None) or "") else ""
        abi = "cp%d%d%s" % (version.major, version.minor, threading)
    return [config_common.FeatureFlagInfo(value = abi)]

python_abi = rule(
    implementation = _python_abi_impl,
    doc = "A value such as cp313t, which a `config_setting` can match.",
    attrs = PYTHON_SETTING,
    toolchains = [config_common.toolchain_type(_TOOLCHAIN, mandatory = False)],
)
