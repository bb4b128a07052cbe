"""The outputs of a target that gives wheels."""

load("//rules/private:macros.bzl", "helper_name")

visibility("private")

def wheel_outputs(ctx, audited, validates = True, helpers = {}, ignored_keys = [], has_early_metadata = False, **groups):
    """Gathers them. The build backend reads the output groups `audited` and `description`.

    Args:
      ctx: The rule's context.
      audited: Some results of `audit`.
      validates: Whether building the target checks the audits.
      helpers: Maps `editable` and `sdist` to the names of the targets that give those.
      ignored_keys: The keys of `[project]` that the wheel takes from nowhere.
      has_early_metadata: Whether the output group `dist_info` is exactly the wheel's.
      **groups: More output groups.

    Returns:
      A list of the DefaultInfo and the OutputGroupInfo.
    """
    wheels = [one.info.wheel for one in audited]
    description = ctx.actions.declare_file(helper_name(ctx.label.name, "description.json"))
    ctx.actions.write(description, json.encode({
        "has_early_metadata": has_early_metadata,
        "helpers": {role: str(ctx.label.same_package_label(name)) for role, name in helpers.items()},
        "ignored_keys": ignored_keys,
        "wheels": [{"name": one.info.identity.name, "version": one.info.identity.version} for one in audited],
    }))
    return [
        DefaultInfo(files = depset(wheels), runfiles = ctx.runfiles(wheels)),
        OutputGroupInfo(
            _validation = depset([file for one in audited for file in one.validation if validates]),
            audit = depset([file for one in audited for file in one.reports]),
            audited = depset(wheels + [one.info.audit_passed for one in audited]),
            debug_symbols = depset([folder for one in audited for folder in one.info.debug_symbols]),
            description = depset([description]),
            **groups
        ),
    ]
