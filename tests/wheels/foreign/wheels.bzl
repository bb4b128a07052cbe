"""A wheel whose audit does not fail the build, and a rule that makes a module of a library."""

load("//rules:defs.bzl", "ml_wheel")

def reported(name, **kwargs):
    ml_wheel(name = name + "_wheel", audit = False, distribution = "w", strip_path_prefixes = [native.package_name()], version = "1", **kwargs)
    native.filegroup(name = name + "_report", srcs = [name + "_wheel"], output_group = "audit")

def _module_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".so")
    ctx.actions.symlink(output = output, target_file = ctx.file.src)
    runfiles = ctx.runfiles([output]).merge(ctx.attr.src[DefaultInfo].default_runfiles)
    return [DefaultInfo(files = depset([output]), runfiles = runfiles)]

# Like rules_python's py_extension, it keeps the library's runfiles.
module = rule(implementation = _module_impl, attrs = {"src": attr.label(allow_single_file = True)})
