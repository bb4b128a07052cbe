"""`ml_wheel_dist`."""

load("//rules/private:macros.bzl", "helper_kwargs", "helper_name", "omit", "pick")
load("//rules/private:providers.bzl", "MlWheelInfo", "MlWheelSetInfo")
load("//rules/private/tool:program.bzl", "program")
load(":sdist.bzl", "SdistInfo")

visibility("//rules/...")

_ATTRS = {
    "debug_symbols": attr.bool(doc = "Whether to publish the wheels' debug symbols too, in `debug_symbols/.build-id`."),
    "sdists": attr.label_list(doc = "`ml_sdist` targets.", providers = [SdistInfo]),
    "wheels": attr.label_list(
        doc = "`ml_wheel`, `ml_wheel_repair` and `ml_wheel_matrix` targets.",
        allow_empty = False,
        mandatory = True,
        providers = [[MlWheelInfo], [MlWheelSetInfo]],
    ),
}

def _origin(info):
    return getattr(info, "origin", info.wheel)

def _audited_wheels_impl(ctx):
    by_name = {}
    for target in ctx.attr.wheels:
        for info in target[MlWheelSetInfo].wheels if MlWheelSetInfo in target else [target[MlWheelInfo]]:
            other = by_name.setdefault(info.wheel.basename, info)
            if _origin(other) != _origin(info):
                fail("`wheels` has two targets that give %s: %s and %s. Keep one." % (info.wheel.basename, other.wheel.owner, info.wheel.owner))

    # As runfiles the audits must pass, even under `audit = False` or --norun_validations.
    files = [info.wheel for info in by_name.values()] + {file.basename: file for file in ctx.files.sdists}.values()
    if ctx.attr.debug_symbols:
        files += [folder for info in by_name.values() for folder in getattr(info, "debug_symbols", [])]
    return [DefaultInfo(files = depset(files), runfiles = ctx.runfiles(files + [info.audit_passed for info in by_name.values()]))]

_audited_wheels = rule(implementation = _audited_wheels_impl, attrs = _ATTRS)

DOCUMENTED = struct(wheels = _audited_wheels)

def ml_wheel_dist(name, **kwargs):
    """`bazel run <name> -- DIR` adds audited wheels and sdists to a folder, with SHA256SUMS and a PEP 503 index.

    It keeps what is already there, and never replaces a file with different bytes.

    Args:
      name: The target's name.
      **kwargs: The attributes below, and those of every program.
    """
    wheels = helper_name(name, "wheels")
    _audited_wheels(name = wheels, **(pick(kwargs, _ATTRS) | helper_kwargs(kwargs)))
    program(name = name, inputs = wheels, module = "dist", **omit(kwargs, _ATTRS))
