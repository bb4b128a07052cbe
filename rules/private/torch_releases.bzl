"""Which torch releases a build is for: the flag, else the environment, else all that are declared."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@torch//:releases.bzl", "RELEASES")
load(":names.bzl", "split_list")

visibility("private")

TORCH_ABIS = str(Label("//rules/settings:torch_abis"))

_FLAG = "--@rules_ml_wheel//rules/settings:torch_abis"

def select_releases(flag):
    """Applies the settings.

    Args:
      flag: The value of the `torch_abis` flag.

    Returns:
      A struct of `releases` and `error`, one of which is empty.
    """
    available = RELEASES.available
    if RELEASES.problem:
        return _error(RELEASES.problem)
    if not available:
        return _error("No torch release is declared. Add torch.release to MODULE.bazel, or set %s." % RELEASES.installed_variable)
    if list(flag) != ["default"]:
        origin, releases = _FLAG, split_list(flag)
    elif RELEASES.requested != None:
        origin, releases = RELEASES.requested_variable, RELEASES.requested
    else:
        return struct(releases = [RELEASES.installed] if RELEASES.installed else available, error = "")

    choices = ", ".join(available)
    if not releases:
        return _error("%s is empty. Name at least one torch release of: %s." % (origin, choices))
    for release in releases:
        if release not in available:
            return _error(_unknown(origin, release))
    if RELEASES.installed and RELEASES.installed not in releases:
        return _error("%s holds torch %s, which %s (%s) leaves out. Add that release, or unset one of the two." % (
            RELEASES.installed_variable,
            RELEASES.installed,
            origin,
            ", ".join(releases),
        ))
    return struct(releases = releases, error = "")

def _error(message):
    return struct(releases = [], error = message)

def _unknown(origin, release):
    return "%s names torch %r, which is not declared. Choose from %s, or add torch.release(version = %r) to MODULE.bazel and pin it." % (
        origin,
        release,
        ", ".join(RELEASES.available),
        release,
    )

def _current(ctx):
    """The release that `@torch` stands for: the current ABI, or with none, the first selected."""
    selection = select_releases(ctx.attr._torch_abis[BuildSettingInfo].value)
    abi = ctx.attr._abi[BuildSettingInfo].value
    if selection.error or not abi:
        return selection
    return struct(releases = [abi], error = "") if abi in RELEASES.available else _error(_unknown("The ABI setting", abi))

_SETTINGS = {
    "_abi": attr.label(default = "//rules/settings:abi"),
    "_torch_abis": attr.label(default = TORCH_ABIS),
}

torch_release = rule(
    implementation = lambda ctx: [config_common.FeatureFlagInfo(value = "".join(_current(ctx).releases[:1]))],
    doc = "The current release, for `@torch` to select on. It is empty if the settings are at fault.",
    attrs = _SETTINGS,
)

torch_fault = rule(
    implementation = lambda ctx: fail(_current(ctx).error),
    doc = "What `@torch` selects when there is no current release. It fails with the reason.",
    attrs = _SETTINGS,
)
