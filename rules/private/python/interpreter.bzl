"""Finds the Python that a configuration is for: the wheel's, or below our tool, the one that runs it."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":platforms.bzl", "TOOL_PYTHONS")
load(":setting.bzl", "ASKED_FOR_TOOLS", "NO_PYTHON", "PYTHON_FLAGS", "PYTHON_SETTING", "TOOLS_PYTHON", "chosen_python", "parse_python", "python_flags")

# The repository that describes the host loads this.
visibility("public")

InterpreterInfo = provider(
    doc = "How to start a Python.",
    fields = {"executable": "a File, or an absolute path", "files": "depset of the Files that it needs"},
)

_TOOLCHAIN = "@bazel_tools//tools/python:toolchain_type"
_TOOLCHAINS = [config_common.toolchain_type(_TOOLCHAIN, mandatory = False)]

def _python(abi, executable = None, files = None):
    return [config_common.FeatureFlagInfo(value = abi), InterpreterInfo(executable = executable, files = files or depset())]

def _abi_of(runtime):
    version = getattr(runtime, "interpreter_version_info", None)
    if not (version and version.major):
        return ""
    threading = "t" if "t" in (getattr(runtime, "abi_flags", None) or "") else ""
    return "cp%d%d%s" % (version.major, version.minor, threading)

def _of_runtime(runtime):
    return _python(_abi_of(runtime), runtime.interpreter or runtime.interpreter_path, runtime.files) if runtime else _python("")

def _for_tools(runtime):
    return _of_runtime(runtime if _abi_of(runtime) in TOOL_PYTHONS else None)

def _runtime(ctx):
    return getattr(ctx.toolchains[_TOOLCHAIN], "py3_runtime", None)

def _stated_python_impl(ctx):
    runtime = _runtime(ctx)
    if ctx.attr._python[BuildSettingInfo].value != TOOLS_PYTHON:
        chosen = chosen_python(ctx)
        return _python(chosen.abi) if chosen and chosen.abi != _abi_of(runtime) else _of_runtime(runtime)

    # A py_runtime that states no version repeats the one that we asked rules_python for, whichever Python it starts.
    may_repeat = _abi_of(runtime) == parse_python(ASKED_FOR_TOOLS).abi and getattr(runtime.interpreter_version_info, "micro", None) == None
    return _python("") if may_repeat or ctx.attr.tools_python.label != Label(":none") else _for_tools(runtime)

stated_python = rule(
    implementation = _stated_python_impl,
    doc = "The Python that a flag or the toolchain names. Its value is empty if it has to be looked for further.",
    attrs = PYTHON_SETTING | {"tools_python": attr.label()},
    toolchains = _TOOLCHAINS,
)

def _unasked_python_impl(ctx):
    named = ctx.attr.tools_python
    if named.label == Label(":none"):
        return _for_tools(_runtime(ctx))
    runtime = getattr(named[platform_common.ToolchainInfo], "py3_runtime", None) if platform_common.ToolchainInfo in named else None
    if _abi_of(runtime) not in TOOL_PYTHONS:
        fail("--@rules_ml_wheel//rules/settings:tools_python is %s. Name a `py_runtime_pair` whose `interpreter_version_info` is for one of: %s." % (
            named.label,
            ", ".join(TOOL_PYTHONS),
        ))
    return _of_runtime(runtime)

unasked_python = rule(
    implementation = _unasked_python_impl,
    doc = "A Python for our tool, from a configuration with no version to repeat. Its value is empty if the host has to be asked.",
    attrs = {"tools_python": attr.label()},
    cfg = transition(implementation = lambda _settings, _attr: python_flags(NO_PYTHON), inputs = [], outputs = PYTHON_FLAGS),
    toolchains = _TOOLCHAINS,
)

host_interpreter = rule(
    implementation = lambda ctx: fail(ctx.attr.error) if ctx.attr.error else _python(ctx.attr.abi, ctx.attr.path),
    doc = "A Python of the host, or the reason why there is none.",
    attrs = {"abi": attr.string(), "error": attr.string(), "path": attr.string()},
)

current_python = rule(
    implementation = lambda ctx: [ctx.attr.actual[config_common.FeatureFlagInfo], ctx.attr.actual[InterpreterInfo]],
    doc = "An alias that a `config_setting` can match. Its value is a Python ABI tag, such as cp313t.",
    attrs = {"actual": attr.label(providers = [InterpreterInfo])},
)
