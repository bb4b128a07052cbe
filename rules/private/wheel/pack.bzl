"""The action that strips, edits and compresses one file which goes round py_wheel."""

load("//rules/private/tool:actions.bzl", "run_action")

visibility("private")

def pack(ctx, job, name, earlier = None):
    """Declares the action.

    Args:
      ctx: The context of a rule with `TOOL_ATTRS`.
      job: A struct of the `entry`, the `request`, its `inputs` and `tools`, the `platform` that those run on or None, and the `symbols` File or None.
      name: The start of its outputs' names.
      earlier: This function's result for another wheel of a matrix. If the bytes turn out the same, its are copied.

    Returns:
      A struct of the `job`, the compressed `blob`, and the `facts` that assembly and the audit read.
    """
    blob, facts = ctx.actions.declare_file(name + ".packed"), ctx.actions.declare_file(name + ".json")
    run_action(
        ctx,
        "pack",
        request_name = name + ".request",
        request = job.request | {
            "blob": blob.path,
            "earlier": earlier and {"blob": earlier.blob.path, "facts": earlier.facts.path},
            "facts": facts.path,
        },
        inputs = job.inputs + ([earlier.blob, earlier.facts] if earlier else []),
        outputs = [blob, facts],
        progress_message = "Packing " + job.entry.member,
        tools = job.tools,
    )
    return struct(blob = blob, facts = facts, job = job)
