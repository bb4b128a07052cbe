"""Sources of a line or two, written where the targets that use them stand."""

load("@bazel_skylib//rules:write_file.bzl", "write_file")

def source(name, *lines):
    """Writes the file `name`, and returns a list of it for `srcs`."""
    write_file(name = "write_" + name, out = name, content = list(lines) + [""])
    return [name]

def module_source(name, declarations, expression):
    """A source for the extension `name`, whose `value()` returns the expression."""
    return source(name + ".cc", "#include \"tests/wheels/module.h\"", declarations, "VALUE_MODULE(%s, %s)" % (name, expression))
