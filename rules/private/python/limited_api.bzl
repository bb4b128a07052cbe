"""Whether extensions compile for Python's limited API, and from which Python on."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":setting.bzl", "PYTHON_SETTING", "chosen_python")

visibility("//rules/...")

_FULL_API = "none"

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
