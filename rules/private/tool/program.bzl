"""A program of //tools/mlwheel/frontends/run, for `bazel run`."""

load("@bazel_skylib//lib:shell.bzl", "shell")
load(":actions.bzl", "TOOL_ATTRS")
load(":tool.bzl", "PYTHON_OPTIONS", "ToolInfo", "import_path")

visibility("//rules/...")

_SCRIPT = """\
#!/bin/sh
runfiles="$0.runfiles"
[ -d "$runfiles" ] || runfiles="${{RUNFILES_DIR:-..}}"
export BUILD_WORKING_DIRECTORY="${{BUILD_WORKING_DIRECTORY:-$PWD}}" ML_WHEEL_FILES={wheels} PYTHONPATH={path}
cd "$runfiles"/{workspace} && exec {command} "$@"
"""

def _words(texts):
    return " ".join([shell.quote(text) for text in texts])

def _program_impl(ctx):
    tool = ctx.attr._mlwheel[ToolInfo]
    interpreter = "./" + tool.interpreter.short_path if type(tool.interpreter) == "File" else tool.interpreter
    more = ctx.attr.inputs[OutputGroupInfo][ctx.attr.output_group].to_list() if ctx.attr.output_group else []
    script = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.write(script, is_executable = True, content = _SCRIPT.format(
        command = _words([interpreter] + PYTHON_OPTIONS + ["-m", "mlwheel.frontends.run." + ctx.attr.module]),
        path = shell.quote(import_path(tool, lambda file: file.short_path)),
        wheels = shell.quote(_words([file.short_path for file in ctx.files.inputs + more])),
        workspace = shell.quote(ctx.workspace_name),
    ))
    runfiles = ctx.runfiles(more, transitive_files = tool.files).merge(ctx.attr.inputs[DefaultInfo].default_runfiles)
    return [DefaultInfo(executable = script, runfiles = runfiles)]

program = rule(
    implementation = _program_impl,
    attrs = TOOL_ATTRS | {"inputs": attr.label(), "module": attr.string(), "output_group": attr.string(doc = "More files of `inputs`.")},
    executable = True,
)
