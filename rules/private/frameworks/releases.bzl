"""Which of a build's framework releases GPU code is compiled for first."""

load("//rules/private/abi:releases.bzl", "select_releases")
load("//rules/private/frameworks/torch:repository.bzl", "SELECTED_BY")

visibility("//rules/...")

RELEASE_SETTINGS = [str(Label(label)) for label in SELECTED_BY + ["//rules/settings:abi", "//rules/private/abi:stable_abi"]]

def first_release(settings):
    """For a transition that reads `RELEASE_SETTINGS`. It is empty unless the configuration is for one of several releases."""
    declared, flag, current, stable_abi = [settings[name] for name in RELEASE_SETTINGS]
    releases = select_releases(declared, flag).releases
    return releases[0] if current in releases and len(releases) > 1 and not stable_abi else ""
