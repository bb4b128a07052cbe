"""Plain stand-ins for the Python rules that Bazel 7 has built in, and Bazel 8 has not."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@bazel_skylib//lib:shell.bzl", "shell")

PyInfo = provider(doc = "Python sources.", fields = ["imports", "transitive_sources", "uses_shared_libraries"])
PyRuntimeInfo = provider(doc = "A Python at an absolute path.", fields = ["files", "interpreter", "interpreter_path"])

_TOOLCHAIN = "@bazel_tools//tools/python:toolchain_type"

_SCRIPT = """\
#!/bin/sh
RUNFILES_DIR=$(realpath -s "$([ -d "$0.runfiles" ] && echo "$0.runfiles" || echo "$RUNFILES_DIR")")
export RUNFILES_DIR PYTHONPATH={path} PYTHONSAFEPATH=1
exec {interpreter} {main} "$@"
"""

def _library_impl(ctx):
    infos = [dep[PyInfo] for dep in ctx.attr.deps if PyInfo in dep]
    repository = ctx.label.workspace_name or ctx.workspace_name
    imports = [paths.normalize(paths.join(repository, ctx.label.package, path)) for path in ctx.attr.imports]
    below = [dep[DefaultInfo].default_runfiles for dep in ctx.attr.srcs + ctx.attr.deps + ctx.attr.data]
    return [
        DefaultInfo(files = depset(ctx.files.srcs), runfiles = ctx.runfiles(ctx.files.srcs + ctx.files.data).merge_all(below)),
        PyInfo(
            imports = depset(imports, transitive = [info.imports for info in infos]),
            transitive_sources = depset(ctx.files.srcs, transitive = [info.transitive_sources for info in infos]),
        ),
    ]

def _program_impl(ctx):
    default, info = _library_impl(ctx)
    mains = ctx.files.main or [file for file in ctx.files.srcs if file.basename == paths.basename(ctx.label.name) + ".py"]
    if not mains:
        fail("`srcs` has no %s.py. Set `main`." % ctx.label.name)

    def in_runfiles(path):
        return '"$RUNFILES_DIR"/' + shell.quote(path)

    script = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.write(script, is_executable = True, content = _SCRIPT.format(
        interpreter = shell.quote(ctx.toolchains[_TOOLCHAIN].py3_runtime.interpreter_path),
        main = in_runfiles(paths.normalize(paths.join(ctx.workspace_name, mains[0].short_path))),
        path = ":".join([in_runfiles(path) for path in info.imports.to_list() + [ctx.workspace_name]]),
    ))
    variables = {name: ctx.expand_location(value, ctx.attr.data) for name, value in ctx.attr.env.items()}
    return [
        DefaultInfo(executable = script, files = depset([script] + ctx.files.srcs), runfiles = default.default_runfiles),
        RunEnvironmentInfo(variables, getattr(ctx.attr, "env_inherit", [])),
        info,
    ]

_ATTRS = {
    "data": attr.label_list(allow_files = True),
    "deps": attr.label_list(),
    "imports": attr.string_list(),
    "srcs": attr.label_list(allow_files = [".py"]),
    "srcs_version": attr.string(),
}
_PROGRAM_ATTRS = _ATTRS | {
    "env": attr.string_dict(),
    "legacy_create_init": attr.int(),
    "main": attr.label(allow_files = [".py"]),
    "python_version": attr.string(),
}

py_library = rule(implementation = _library_impl, attrs = _ATTRS)
py_binary = rule(implementation = _program_impl, attrs = _PROGRAM_ATTRS, executable = True, toolchains = [_TOOLCHAIN])
py_test = rule(implementation = _program_impl, attrs = _PROGRAM_ATTRS | {"env_inherit": attr.string_list()}, test = True, toolchains = [_TOOLCHAIN])

py_runtime = rule(
    implementation = lambda ctx: [PyRuntimeInfo(files = None, interpreter = None, interpreter_path = ctx.attr.interpreter_path)],
    attrs = {"interpreter_path": attr.string(mandatory = True), "python_version": attr.string(), "stub_shebang": attr.string()},
)

py_runtime_pair = rule(
    implementation = lambda ctx: [platform_common.ToolchainInfo(py3_runtime = ctx.attr.py3_runtime[PyRuntimeInfo])],
    attrs = {"py3_runtime": attr.label(providers = [PyRuntimeInfo])},
)
