"""Rules that other rule sets have the likes of."""

def _relocated_impl(ctx):
    return [DefaultInfo(runfiles = ctx.runfiles(symlinks = {ctx.attr.path: ctx.file.src}))]

relocated = rule(
    implementation = _relocated_impl,
    doc = "Puts a file at another path in the runfiles.",
    attrs = {"path": attr.string(), "src": attr.label(allow_single_file = True)},
)
