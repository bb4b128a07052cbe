"""Derives a wheel's tags from what it holds and from the target platform."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":identity.bzl", "expand")

visibility("//rules/...")

_CPUS = ["aarch64", "ppc64le", "riscv64", "s390x", "x86_64"]

MANYLINUX_ATTRS = {"_manylinux": attr.label(default = ":manylinux")}

TAG_ATTRS = MANYLINUX_ATTRS | {
    "abi": attr.string(doc = "The Python ABI tag. By default the target Python's if there is an extension, and else `none`."),
    "platform": attr.string(
        doc = """The platform tag. By default the target's if there is native code, and else `any`.

`target` takes the target's in any case, for native code that analysis cannot tell by its name.""",
    ),
    "python_tag": attr.string(doc = "The Python tag. By default the target Python's if there is an extension, and else `py3`."),
    "_cpus": attr.label_list(default = ["@platforms//cpu:" + cpu for cpu in _CPUS]),
    "_linux": attr.label(default = "@platforms//os:linux"),
    "_python_abi": attr.label(default = "//rules/private/python:current"),
}

def derive_tags(ctx, natives):
    """Fills in the tags that the attributes leave open.

    Args:
      ctx: The context of a rule with `TAG_ATTRS`.
      natives: The wheel's `native_file` structs.

    Returns:
      A dict of `python`, `abi` and `platform`.
    """
    platform = expand(ctx, "platform")
    is_forced = platform == "target"
    if natives and "any" in platform.split("."):
        fail("`platform` is %r, but the wheel holds native code: %s. Leave `platform` unset to derive it." % (platform, natives[0].file.short_path))
    if (natives or is_forced) and not _has(ctx, ctx.attr._linux):
        fail("The wheel holds native code, and the target platform is not Linux. Only ELF files are supported.")
    if is_forced or not platform:
        platform = _target_platform(ctx) if natives or is_forced else "any"

    extensions = [native for native in natives if native.kind == "extension"]
    python, abi = "py3", "none"
    if extensions or is_forced:
        abi = ctx.attr._python_abi[config_common.FeatureFlagInfo].value
        python = abi.removesuffix("t")
        if not is_forced and all([native.limited_api or native.file.basename.endswith(".abi3.so") for native in extensions]):
            python, abi = "cp3%d" % max([native.limited_api or int(python.removeprefix("cp3")) for native in extensions]), "abi3"
    return {"abi": expand(ctx, "abi") or abi, "platform": platform, "python": expand(ctx, "python_tag") or python}

def _target_platform(ctx):
    cpus = [cpu for cpu, target in zip(_CPUS, ctx.attr._cpus) if _has(ctx, target)]
    if not cpus:
        fail("The target CPU is none of %s. Set `platform` to its tag." % ", ".join(_CPUS))
    return with_target_glibc(ctx, "linux_" + cpus[0])

def with_target_glibc(ctx, platform):
    """The manylinux tag for `linux_<cpu>`, if the target's glibc is known. Any other tag stays."""
    glibc = ctx.attr._manylinux[BuildSettingInfo].value
    cpu = platform.removeprefix("linux_")
    return "manylinux_%s_%s" % (glibc, cpu) if glibc != "none" and cpu in _CPUS else platform

def _has(ctx, constraint):
    return ctx.target_platform_has_constraint(constraint[platform_common.ConstraintValueInfo])
