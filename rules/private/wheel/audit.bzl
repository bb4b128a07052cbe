"""The audit: one action always writes the report, and a validation action fails on it."""

load("@bazel_skylib//lib:structs.bzl", "structs")
load("//rules/private:macros.bzl", "helper_name", "omit")
load("//rules/private:providers.bzl", "MlWheelInfo")
load("//rules/private/tool:actions.bzl", "run_action")

visibility("//rules/...")

AUDIT_ATTRS = {
    "audit": attr.bool(doc = "Whether the build fails on the audit's errors. `ml_wheel_dist` always does.", default = True),
    "gpu_architectures": attr.string_list(doc = "What each file with GPU code must have code for, such as `sm_90`, `compute_120` or `gfx942`."),
    "provided": attr.string_list(doc = "Globs for libraries that come from elsewhere, such as one that another package loads first. One that is only linked to does not ship."),
    "pypi": attr.bool(doc = "Whether to check for what PyPI refuses."),
    "size_budget_mib": attr.int(doc = "The largest size that the wheel may have. With `pypi`, the default is PyPI's 100."),
    "waivers": attr.string_dict(doc = "Maps `CHECK[:FILE[:ABOUT]]` to the reason why such findings are accepted. FILE and ABOUT are globs."),
}

def audit_settings(ctx):
    """Checks `AUDIT_ATTRS`, and returns them as a dict."""
    for key, reason in ctx.attr.waivers.items():
        if not reason.strip():
            fail("`waivers` has %r with no reason. Say why the finding is acceptable." % key)
    if ctx.attr.size_budget_mib < 0:
        fail("`size_budget_mib` is %d. Use a positive number." % ctx.attr.size_budget_mib)
    return {key: getattr(ctx.attr, key) for key in AUDIT_ATTRS}

def audit(ctx, name, wheel, identity, *, settings, request, inputs, debug_symbols = [], origin = None):
    """Declares the actions.

    Args:
      ctx: The context of a rule with `TOOL_ATTRS`.
      name: The start of the reports' names.
      wheel: The wheel's File.
      identity: Its identity.
      settings: The result of `audit_settings`.
      request: The `layouts`, and what the build knows of the files.
      inputs: The Files that `request` names.
      debug_symbols: As in `MlWheelInfo`.
      origin: Likewise.

    Returns:
      A struct of its `MlWheelInfo` as `info`, the `reports`, and the Files for the `validation` output group.
    """
    report, text = [ctx.actions.declare_file(name + ".audit." + kind) for kind in ("json", "txt")]
    paths = {"json": report.path, "text": text.path}
    run_action(
        ctx,
        "audit",
        request_name = helper_name(name, "audit.request"),
        request = paths | omit(settings, ["audit"]) | request | {"identity": structs.to_dict(identity), "wheel": wheel.path},
        inputs = [wheel] + inputs,
        outputs = [report, text],
        progress_message = "Auditing " + wheel.basename,
    )
    passed = ctx.actions.declare_file(helper_name(name, "audit.passed"))
    run_action(
        ctx,
        "validate",
        request_name = helper_name(name, "validate.request"),
        request = paths | {"output": passed.path},
        inputs = [report, text],
        outputs = [passed],
        progress_message = "Checking the audit of " + wheel.basename,
    )
    info = MlWheelInfo(audit_passed = passed, debug_symbols = debug_symbols, identity = identity, origin = origin or wheel, wheel = wheel)
    return struct(info = info, reports = [report, text], validation = [passed] if settings["audit"] else [])
