"""Runs the actions of //tools/mlwheel."""

load(":tool.bzl", "PYTHON_OPTIONS", "ToolInfo", "import_path")

visibility("//rules/...")

TOOL_ATTRS = {"_mlwheel": attr.label(default = "//rules/private/tool", cfg = "exec", providers = [ToolInfo])}

def execution_platform(ctx):
    return ctx.attr._mlwheel[ToolInfo].platform

def run_action(ctx, action, *, request_name, request, inputs, outputs, progress_message, tools = [], sandboxed = False, resource_set = None, unused_inputs_list = None):
    """Writes a request as JSON, and has the tool carry it out.

    Args:
      ctx: The context of a rule with `TOOL_ATTRS`.
      action: A module of //tools/mlwheel/frontends/actions.
      request_name: A name for the request's file.
      request: A dict.
      inputs: A list of the Files that the action reads.
      outputs: A list of the Files that it writes.
      progress_message: What the user sees meanwhile.
      tools: A list of depsets of the Files that it runs, or that those read.
      sandboxed: Whether to do without the persistent worker, which sees the whole execution root.
      resource_set: As for `ctx.actions.run`.
      unused_inputs_list: As for `ctx.actions.run`.
    """
    request_file = ctx.actions.declare_file(request_name)
    ctx.actions.write(request_file, json.encode(request))

    # A worker takes its arguments from a file. Bazel would put an automatic one beside the wheel.
    flag_file = ctx.actions.declare_file(request_name + ".flags")
    ctx.actions.write(flag_file, "%s\n%s\n" % (action, request_file.path))
    tool = ctx.attr._mlwheel[ToolInfo]
    ctx.actions.run(
        arguments = PYTHON_OPTIONS + ["-m", "mlwheel.frontends.actions.main", "@" + flag_file.path],
        env = {"PYTHONPATH": import_path(tool, lambda file: file.path)},
        executable = tool.interpreter,
        execution_requirements = {} if sandboxed else {
            "requires-worker-protocol": "json",
            "supports-workers": "1",
            "worker-key-mnemonic": "MlWheel",
        },
        inputs = depset(inputs + [flag_file, request_file], transitive = tools),
        mnemonic = "MlWheel" + action.title().replace("_", ""),
        outputs = outputs,
        progress_message = progress_message,
        resource_set = resource_set,
        toolchain = None,
        tools = tool.files,
        unused_inputs_list = unused_inputs_list,
        # A toolchain's strip may be a script that needs PATH.
        use_default_shell_env = True,
    )
