"""Derives a wheel's tags from what it holds and from the target platform."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//rules/private:systems.bzl", "MACOS", "OTHER_SYSTEMS", "SYSTEM_ATTRS", "WINDOWS", "has_constraint", "other_system", "target_system")
load(":identity.bzl", "expand")

visibility("//rules/...")

_CPUS = ["aarch64", "ppc64le", "riscv64", "s390x", "x86_64"]

_WINDOWS_TAGS = {"aarch64": "win_arm64", "x86_64": "win_amd64"}

# Each CPU's name in a tag, and the oldest macOS that an installer takes a tag for it on.
_MACOS_CPUS = {"aarch64": ("arm64", [11, 0]), "x86_64": ("x86_64", [10, 9])}

_TAG_STARTS = {MACOS: "macosx_", WINDOWS: "win"}

MANYLINUX_ATTRS = {"_manylinux": attr.label(default = ":manylinux")}

TAG_ATTRS = MANYLINUX_ATTRS | SYSTEM_ATTRS | {
    "abi": attr.string(doc = "The Python ABI tag. By default the target Python's if there is an extension, and else `none`."),
    "platform": attr.string(
        doc = """The platform tag. By default the target's if there is native code, and else `any`.

`target` takes the target's in any case, for native code that analysis cannot tell by its name.""",
    ),
    "python_tag": attr.string(doc = "The Python tag. By default the target Python's if there is an extension, and else `py3`."),
    "_cpus": attr.label_list(default = ["@platforms//cpu:" + cpu for cpu in _CPUS]),
    "_macos_version": attr.label(default = ":macos_version"),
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
    if (natives or is_forced) and not target_system(ctx):
        fail("The wheel holds native code, and the target platform is not Linux, macOS or Windows.")
    system = other_system(ctx)
    if is_forced or not platform:
        platform = _target_platform(ctx, system) if natives or is_forced else "any"
    elif natives and system and not all([tag.lower().startswith(_TAG_STARTS[system]) for tag in platform.split(".")]):
        fail("`platform` is %r, and the wheel's native code is for %s. Leave `platform` unset to derive it." % (platform, OTHER_SYSTEMS[system]))

    extensions = [native for native in natives if native.kind == "extension"]
    python, abi = "py3", "none"
    if extensions or is_forced:
        abi = ctx.attr._python_abi[config_common.FeatureFlagInfo].value
        python = abi.removesuffix("t")
        if not is_forced and all([native.limited_api or native.file.basename.endswith(".abi3.so") for native in extensions]):
            python, abi = "cp3%d" % max([native.limited_api or int(python.removeprefix("cp3")) for native in extensions]), "abi3"
    return {"abi": expand(ctx, "abi") or abi, "platform": platform, "python": expand(ctx, "python_tag") or python}

def _target_platform(ctx, system):
    known = {MACOS: _MACOS_CPUS.keys(), WINDOWS: _WINDOWS_TAGS.keys()}.get(system, _CPUS)
    cpus = [cpu for cpu, target in zip(_CPUS, ctx.attr._cpus) if cpu in known and has_constraint(ctx, target)]
    if not cpus:
        fail("The target CPU is none of %s. Set `platform` to its tag." % ", ".join(known))
    if system == WINDOWS:
        return _WINDOWS_TAGS[cpus[0]]
    if system == MACOS:
        name, oldest = _MACOS_CPUS[cpus[0]]
        major, minor = max(oldest, ctx.attr._macos_version[BuildSettingInfo].value)

        # From 11 on, installers know only major versions.
        return "macosx_%d_%d_%s" % (major, minor if major == 10 else 0, name)
    return with_target_glibc(ctx, "linux_" + cpus[0])

def with_target_glibc(ctx, platform):
    """The manylinux tag for `linux_<cpu>`, if the target's glibc is known. Any other tag stays."""
    glibc = ctx.attr._manylinux[BuildSettingInfo].value
    cpu = platform.removeprefix("linux_")
    return "manylinux_%s_%s" % (glibc, cpu) if glibc != "none" and cpu in _CPUS else platform
