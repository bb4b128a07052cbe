"""A program of ours, built once whatever ABI or Python the target that runs it is for."""

load(":transitions.bzl", "for_tools")

visibility("private")

def _tool_impl(ctx):
    binary = ctx.attr.binary[DefaultInfo]
    link = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = link, target_file = ctx.executable.binary, is_executable = True)
    return [DefaultInfo(executable = link, runfiles = binary.default_runfiles)]

tool = rule(
    implementation = _tool_impl,
    attrs = {"binary": attr.label(cfg = "target", executable = True, mandatory = True)},
    cfg = for_tools,
    executable = True,
)
