"""The attributes that edit a wheel's text files, and carry its version into those and its requirements."""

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

REWRITE_ATTRS = {
    "rewrite_files": attr.string_list(doc = "Globs for the paths in the wheel that `rewrite_patterns` applies to."),
    "rewrite_patterns": attr.string_dict(doc = "As `stamp_patterns`, but the text is a template for `re.sub`, in which `\\1` stands for the first group."),
}

def rewrite_request(ctx):
    return {"rewrite": _replacements(ctx, "rewrite")}

def _replacements(ctx, kind):
    files, patterns = getattr(ctx.attr, kind + "_files"), getattr(ctx.attr, kind + "_patterns")
    if bool(files) != bool(patterns):
        fail("`%s_files` is %s and `%s_patterns` is %s. Set both or neither." % (kind, files, kind, patterns))

    # JSON would sort a dict, and the patterns apply in order.
    return {"files": files, "kind": kind, "patterns": patterns.items()}

def stamp_request(ctx):
    """Checks `STAMP_ATTRS`, and puts them in the form that the actions read.

    Args:
      ctx: The rule's context.

    Returns:
      A dict to merge into a request.
    """
    for glob in ctx.attr.pin_siblings:
        if not is_made_of(glob, "._-*?"):
            fail("`pin_siblings` has %r. Use a distribution's name, without a version." % glob)
    return {"siblings": ctx.attr.pin_siblings, "stamp": _replacements(ctx, "stamp")}
