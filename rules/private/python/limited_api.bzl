"""Whether extensions compile for Python's limited API, and from which Python on."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":setting.bzl", "PYTHON_SETTING", "chosen_python")

visibility("//rules/...")

_FULL_API = "none"

LIMITED_API_ATTR = {
    "limited_api": attr.string(
        doc = """A Python such as `3.10`. The module then uses only Python's limited API, and its wheel is tagged abi3 from that Python on.

With `stable_abi`, or an `-abi3` Python, the default is the Python that builds, and `none` asks for the full API.""",
    ),
}

LIMITED_API_ATTRS = PYTHON_SETTING | {
    "_limited_api": attr.label(default = "//rules/private/abi:limited_api"),
    "_python_abi": attr.label(default = ":current"),
    "_stable_abi": attr.label(default = "//rules/private/abi:stable_abi"),
}

def limited_api(ctx):
    """The minor number of the oldest Python to run on, or 0 for the full API.

    Args:
      ctx: The context of a rule with `LIMITED_API_ATTRS`.

    Returns:
      An int.
    """
    chosen, asked = chosen_python(ctx), ctx.attr._limited_api[BuildSettingInfo].value
    abi = ctx.attr._python_abi[config_common.FeatureFlagInfo].value
    is_implied = chosen and chosen.is_limited or ctx.attr._stable_abi[BuildSettingInfo].value

    # A free-threaded Python has no limited API.
    if asked == _FULL_API or abi.endswith("t") or not (asked or is_implied):
        return 0
    building = int(abi.removeprefix("cp3"))
    floors = {"3.%d" % minor: minor for minor in range(2, building + 1)}
    if asked and asked not in floors:
        fail("`limited_api` is %r. Use one like 3.10, no newer than the Python that builds, which is 3.%d." % (asked, building))
    return floors.get(asked, building)

def binary_floor(ctx, binary):
    """The same number for a BinaryInfo, whose own flags decide."""
    asked = ctx.attr._limited_api[BuildSettingInfo].value
    if asked and limited_api(ctx) != binary.limited_api:
        fail("`limited_api` is %r, and %s is compiled for %s. Leave it unset, or have that target take its headers from @rules_ml_wheel//rules:python_headers." % (
            asked,
            binary.linked.owner,
            "3.%d" % binary.limited_api if binary.limited_api else "the full API",
        ))
    return binary.limited_api

def defined_floor(ctx, inherited):
    """The same number, from the Py_LIMITED_API that another rule compiles with.

    Args:
      ctx: The context of an aspect on that rule, with the fragment `cpp`.
      inherited: A depset of the defines of its dependencies.

    Returns:
      An int.
    """
    macros = inherited.to_list() + getattr(ctx.rule.attr, "defines", []) + getattr(ctx.rule.attr, "local_defines", [])
    options = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts + [text for name in ("copts", "cxxopts") for text in getattr(ctx.rule.attr, name, [])]
    words = macros + [word.removeprefix("-D").removeprefix("/D") for text in options for word in text.split(" ")]
    values = [word.partition("=")[2].lower() for word in words if word.partition("=")[0] == "Py_LIMITED_API"]
    digits = values[-1].removeprefix("0x") if values else ""
    if not values or digits.strip("0123456789abcdef"):
        return 0

    # Any value below 3.2's stands for that.
    return max(int(digits or "0", 16) >> 16 & 0xFF, 2)
