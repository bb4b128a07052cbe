"""A generated folder of sources."""

load("@bazel_skylib//lib:shell.bzl", "shell")

def _folder_impl(ctx):
    output = ctx.actions.declare_directory(ctx.label.name)
    steps = ["printf '%%s\\n' %s > %s" % (shell.quote(text), name) for name, text in ctx.attr.files.items()]
    ctx.actions.run_shell(outputs = [output], command = " && ".join(["cd " + output.path, "mkdir below"] + steps))
    return [DefaultInfo(files = depset([output]))]

folder = rule(implementation = _folder_impl, attrs = {"files": attr.string_dict()})
