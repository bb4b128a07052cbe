"""The attributes that carry a wheel's version into its files and its requirements."""

load("//rules/private:names.bzl", "is_made_of")

visibility("//rules/...")

STAMP_ATTRS = {
    "pin_siblings": attr.string_list(
        doc = "Globs for distributions that are released together with this one. Each requirement on one becomes `==<version>`, in extras too.",
    ),
    "stamp_files": attr.string_list(doc = "Globs for the paths in the wheel that `stamp_patterns` applies to."),
    "stamp_patterns": attr.string_dict(
        doc = """Maps Python regular expressions to plain text, in which `{version}` stands for the wheel's version.

A glob, a pattern or a selected file without a match is an error.""",
    ),
}

def stamp_request(ctx):
    """Checks `STAMP_ATTRS`, and puts them in the form that the actions read.

    Args:
      ctx: The rule's context.

    Returns:
      A dict to merge into a request.
    """
    if bool(ctx.attr.stamp_files) != bool(ctx.attr.stamp_patterns):
        fail("`stamp_files` is %s and `stamp_patterns` is %s. Set both or neither." % (ctx.attr.stamp_files, ctx.attr.stamp_patterns))
    for glob in ctx.attr.pin_siblings:
        if not is_made_of(glob, "._-*?"):
            fail("`pin_siblings` has %r. Use a distribution's name, without a version." % glob)
    return {
        "siblings": ctx.attr.pin_siblings,
        # JSON would sort a dict, and the patterns apply in order.
        "stamp": {"files": ctx.attr.stamp_files, "patterns": ctx.attr.stamp_patterns.items()},
    }
