"""Our Python package, with an interpreter and dependencies of its own.

It is no `py_binary`, which would run on the wheel's Python, and start through the host's.
"""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@ml_wheel_dependencies//:versions.bzl", "RULES_PYTHON")
load("//rules/private/python:interpreter.bzl", "InterpreterInfo")
load("//rules/private/python:setting.bzl", "ASKED_FOR_TOOLS", "PYTHON_FLAGS", "PYTHON_SETTING_NAME", "TOOLS_PYTHON", "python_flags")

visibility("private")

ToolInfo = provider(
    doc = "What it takes to run a module of //tools/mlwheel.",
    fields = {
        "anchors": "list of Files, each two levels below a folder of the import path",
        "files": "depset of all its Files",
        "interpreter": "a File, or an absolute path",
        "platform": "Label of the platform that it runs on",
    },
)

# No site-packages and no working folder on the import path, no bytecode written, and UTF-8 in any locale.
PYTHON_OPTIONS = ["-S", "-P", "-B", "-Xutf8"]

def import_path(tool, path_of):
    """The value of PYTHONPATH. `path_of` gives a File's path, in the execution root or in runfiles."""
    return ":".join([paths.dirname(paths.dirname(path_of(file))) for file in tool.anchors])

def _for_tools_impl(settings, _attr):
    # Old releases refuse a version without its micro number.
    return python_flags(TOOLS_PYTHON, like = ASKED_FOR_TOOLS) if RULES_PYTHON >= (0, 33) else settings | {PYTHON_SETTING_NAME: TOOLS_PYTHON}

def _tool_impl(ctx):
    python = ctx.attr.python[InterpreterInfo]
    interpreter = [python.executable] if type(python.executable) == "File" else []
    return [ToolInfo(
        anchors = [_first(ctx.files.srcs, "mlwheel/__init__.py"), _first(ctx.files.packages, "site-packages/packaging/__init__.py")],
        files = depset(interpreter + ctx.files.srcs + ctx.files.packages, transitive = [python.files]),
        interpreter = python.executable,
        platform = ctx.fragments.platform.platform,
    )]

def _first(files, ending):
    return [file for file in files if file.path.endswith(ending)][0]

tool = rule(
    implementation = _tool_impl,
    attrs = {"packages": attr.label(), "python": attr.label(providers = [InterpreterInfo]), "srcs": attr.label()},
    cfg = transition(implementation = _for_tools_impl, inputs = PYTHON_FLAGS, outputs = PYTHON_FLAGS),
    fragments = ["platform"],
)
