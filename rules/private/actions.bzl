"""Runs the actions of //tools/mlwheel."""

visibility("private")

TOOL_ATTRS = {
    "_mlwheel": attr.label(default = "//rules/private:run_action", cfg = "exec", executable = True),
}

def run_action(ctx, action, *, request_name, request, inputs, outputs, progress_message, tools = []):
    """Writes a request as JSON, and has the tool carry it out.

    Args:
      ctx: The context of a rule with `TOOL_ATTRS`.
      action: A module of //tools/mlwheel/actions.
      request_name: A name for the request's file.
      request: A dict.
      inputs: A list of the Files that the action reads.
      outputs: A list of the Files that it writes.
      progress_message: What the user sees meanwhile.
      tools: A list of depsets of the Files that it runs.
    """
    request_file = ctx.actions.declare_file(request_name)
    ctx.actions.write(request_file, json.encode(request))

    # A worker takes its arguments from a file. Bazel would put an automatic one beside the wheel.
    flag_file = ctx.actions.declare_file(request_name + ".flags")
    ctx.actions.write(flag_file, "%s\n%s\n" % (action, request_file.path))
    ctx.actions.run(
        arguments = ["@" + flag_file.path],
        # File names are UTF-8 whatever the locale, and a worker must not write into its runfiles.
        env = {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1"},
        executable = ctx.executable._mlwheel,
        execution_requirements = {
            "requires-worker-protocol": "json",
            "supports-workers": "1",
            "worker-key-mnemonic": "MlWheel",
        },
        inputs = depset(inputs + [flag_file, request_file], transitive = tools),
        mnemonic = "MlWheel" + action.title().replace("_", ""),
        outputs = outputs,
        progress_message = progress_message,
        toolchain = None,
        # Some Python toolchains find their interpreter through `env`.
        use_default_shell_env = True,
    )
