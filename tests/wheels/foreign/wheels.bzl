"""A wheel whose audit does not fail the build, and its report."""

load("//rules:defs.bzl", "ml_wheel")

def reported(name, **kwargs):
    ml_wheel(name = name + "_wheel", audit = False, distribution = "w", strip_path_prefixes = [native.package_name()], version = "1", **kwargs)
    native.filegroup(name = name + "_report", srcs = [name + "_wheel"], output_group = "audit")
