"""`ml_wheel_matrix`."""

load("//rules/private/platforms:python.bzl", "parse_python")
load(":providers.bzl", "MlWheelInfo", "MlWheelSetInfo")
load(":transitions.bzl", "each_combination")

visibility("//rules/...")

def _ml_wheel_matrix_impl(ctx):
    for text in ctx.attr.pythons:
        if not parse_python(text):
            fail("`pythons` has %r. Use one like 3.12, 3.13t or 3.11-abi3." % text)
    wheels, links = {}, []
    for combination, target in sorted(ctx.split_attr.wheel.items(), key = lambda item: item[0]):
        info = target[MlWheelInfo]
        other = wheels.setdefault(info.wheel.basename, (combination, info))[0]
        if other != combination:
            fail("Both (%s) and (%s) give %s. Let the wheel derive its tags, or list only the `pythons` and `platforms` that it depends on." % (
                other,
                combination,
                info.wheel.basename,
            ))
        links.append(ctx.actions.declare_file(ctx.label.name + "/" + info.wheel.basename))
        ctx.actions.symlink(output = links[-1], target_file = info.wheel)
    return [
        DefaultInfo(files = depset(links), runfiles = ctx.runfiles(links)),
        MlWheelSetInfo(wheels = [info for _, info in wheels.values()]),
    ]

ml_wheel_matrix = rule(
    implementation = _ml_wheel_matrix_impl,
    doc = "Builds a wheel for each combination of Python and platform, into a folder named after the target.",
    attrs = {
        "manylinux": attr.string(doc = "The glibc that the platforms' toolchains build for, such as `2_28`. By default the flag of that name."),
        "platforms": attr.label_list(doc = "Target platforms, each with a C++ toolchain. By default the current one.", providers = [platform_common.PlatformInfo]),
        "pythons": attr.string_list(
            doc = "Versions such as `3.12`, `3.13t` for free-threaded, and `3.11-abi3` for one wheel on the limited API. By default the current one.",
        ),
        "wheel": attr.label(doc = "An `ml_wheel` or an `ml_wheel_repair`.", cfg = each_combination, mandatory = True, providers = [MlWheelInfo]),
    },
    provides = [MlWheelSetInfo],
)
