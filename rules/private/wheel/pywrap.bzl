"""Reads where a `pywrap_library`, as JAX and TensorFlow use it, wants its files in a wheel."""

load("//rules/private/cc:graph.bzl", "targets_in")

visibility("private")

def wheel_locations(target, ctx):
    """The rule writes its table with `ctx.actions.write`, so analysis can read it.

    Args:
      target: A target under an aspect.
      ctx: The aspect's context.

    Returns:
      A list of pairs: a File, and its path in the repository's layout, or "" if it is not to ship.
    """
    label = getattr(ctx.rule.attr, "wheel_locations_json", None)
    actions = target.actions if type(label) == "Label" else []
    tables = [action.content for action in actions if action.content and action.outputs.to_list()[0].path.endswith("/" + label.name)]
    if not tables:
        return []
    table = json.decode(tables[0])
    keyed = [dep for name in ("common_binaries", "starlark_only_common_binaries") for dep in getattr(ctx.rule.attr, name, {})]
    named = [file for dep in [target] + keyed + targets_in(ctx.rule.attr, ["collected_pywraps"]) for file in dep[DefaultInfo].files.to_list()]

    # Its extensions are copies of these, and its runfiles have one of them too.
    originals = [(file, "") for dep in targets_in(ctx.rule.attr, ["deps"]) for file in dep[DefaultInfo].files.to_list()]

    # `pywrap_binaries` lists the table itself.
    return originals + [(action.outputs.to_list()[0], "") for action in actions if action.content == tables[0]] + [
        (file, table[file.path].removeprefix(file.path.partition(file.short_path)[0]).lstrip("/"))
        for file in named
        if file.path in table
    ]
