"""Finds the ABI tag of the Python that a configuration builds for."""

load("@ml_wheel_python//:host.bzl", "PYTHON_ABI")

visibility("private")

_TOOLCHAIN = "@bazel_tools//tools/python:toolchain_type"

def _python_abi_impl(ctx):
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
    toolchains = [config_common.toolchain_type(_TOOLCHAIN, mandatory = False)],
)
