"""The audit: one action always writes the report, and a validation action fails on it."""

load("@bazel_skylib//lib:structs.bzl", "structs")
load(":actions.bzl", "run_action")
load(":macros.bzl", "helper_name")
load(":providers.bzl", "MlWheelInfo")

visibility("private")

AUDIT_ATTRS = {
    "audit": attr.bool(doc = "Whether the build fails on the audit's errors. `ml_wheel_dist` always does.", default = True),
    "gpu_architectures": attr.string_list(doc = "What each file with GPU code must have code for, such as `sm_90`, `compute_120` or `gfx942`."),
    "provided": attr.string_list(doc = "Globs for libraries that come from elsewhere, such as the driver's `libcuda.so.1` or preloaded glue."),
    "pypi": attr.bool(doc = "Whether to check for what PyPI refuses."),
    "size_budget_mib": attr.int(doc = "The largest size that the wheel may have. With `pypi`, the default is PyPI's 100."),
    "waivers": attr.string_dict(doc = "Maps `CHECK[:FILE[:ABOUT]]` to the reason why such findings are accepted. FILE and ABOUT are globs."),
}

def audited(ctx, wheel, identity, *, layouts, inputs, index = "", left_out = {}, packed = []):
    """Declares the actions.

    Args:
      ctx: The context of a rule with `AUDIT_ATTRS`.
      wheel: The wheel's File.
      identity: Its identity.
      layouts: The `layouts` of its `relink_request`.
      inputs: The Files that the other arguments name.
      index: The path of the index action's output.
      left_out: The modules of its dependencies that it does not ship.
      packed: What is known of the files that were packed apart. They are not read again.

    Returns:
      The providers of a wheel target.
    """
    for key, reason in ctx.attr.waivers.items():
        if not reason.strip():
            fail("`waivers` has %r with no reason. Say why the finding is acceptable." % key)
    if ctx.attr.size_budget_mib < 0:
        fail("`size_budget_mib` is %d. Use a positive number." % ctx.attr.size_budget_mib)

    name = ctx.label.name
    report, text = [ctx.actions.declare_file(name + ".audit." + kind) for kind in ("json", "txt")]
    paths = {"json": report.path, "text": text.path}
    run_action(
        ctx,
        "audit",
        request_name = helper_name(name, "audit.request"),
        request = paths | {key: getattr(ctx.attr, key) for key in AUDIT_ATTRS if key != "audit"} | {
            "identity": structs.to_dict(identity),
            "index": index,
            "layouts": layouts,
            "left_out": left_out,
            "packed": packed,
            "wheel": wheel.path,
        },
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
    return [
        DefaultInfo(files = depset([wheel]), runfiles = ctx.runfiles([wheel])),
        MlWheelInfo(audit_passed = passed, identity = identity, wheel = wheel),
        OutputGroupInfo(_validation = depset([passed] if ctx.attr.audit else []), audit = depset([report, text])),
    ]
