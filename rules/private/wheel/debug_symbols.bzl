"""The output group `debug_symbols`."""

load("//rules/private:macros.bzl", "helper_name")
load("//rules/private/tool:actions.bzl", "run_action")

visibility("private")

def debug_symbols(ctx, name, contents):
    """Declares the action, which runs only if its folder is asked for.

    Args:
      ctx: The context of a rule with `TOOL_ATTRS`.
      name: The start of the folder's name.
      contents: The wheel's ContentsInfo.

    Returns:
      A list of the folder, which is empty if nothing is stripped.
    """
    stripping = contents.stripping
    if not stripping:
        return []
    entries = [one.job.entry for one in contents.packed if one.job.request["strip"]]
    output = ctx.actions.declare_directory(name + ".debug_symbols")
    run_action(
        ctx,
        "debug_symbols",
        request_name = helper_name(name, "debug_symbols.request"),
        request = {
            "built": [file.path for file in stripping.bundled],
            "files": [(entry.member, entry.file.path) for entry in entries],
            "index": contents.request["index"],
            "output": output.path,
            "strip": stripping.tool.path,
        },
        inputs = contents.inputs + stripping.bundled + [entry.file for entry in entries],
        outputs = [output],
        progress_message = "Extracting the debug symbols of %{label}",
        tools = [stripping.tool.files],
    )
    return [output]
