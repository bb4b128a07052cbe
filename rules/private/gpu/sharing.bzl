"""Lets GPU code compile once for the Pythons and framework releases that it does not depend on.

Only the compiler can tell what a file includes, so there are three stages:

- probe: the first Python and release list a file's headers, which takes seconds.
- attempt: they compile it. So does a configuration that differs in one way, unless the probe
  holds for it too. An attempt never fails, since its configuration may have no use for the file.
- object: each configuration takes the object of an attempt that holds for it, or else compiles.
"""

load("//rules/private:other_flags.bzl", "other_flags", "with_other_flags")
load("//rules/private/abi:names.bzl", "ABI_SETTING")
load("//rules/private/frameworks:releases.bzl", "RELEASE_SETTINGS", "first_release")
load("//rules/private/python:setting.bzl", "FIRST_PYTHON", "PYTHON_SETTING_NAME")

visibility("private")

# The number of ways in which a configuration can differ from the first.
AXES = 2

# The keys of an edge that stays in its configuration, if that is the only one, or one of several.
ALONE = "alone"
SAME = "same"

def _earlier_impl(settings, attr):
    python, release = settings[FIRST_PYTHON], first_release(settings)

    def changed(own, python = None, release = None):
        return other_flags(settings, {PYTHON_SETTING_NAME: settings[PYTHON_SETTING_NAME], ABI_SETTING: settings[ABI_SETTING]} | own, python = python, release = release)

    others = {}
    if python and python != settings[PYTHON_SETTING_NAME]:
        others["python"] = changed({PYTHON_SETTING_NAME: python}, python = python)
    if release and release != settings[ABI_SETTING]:
        others["release"] = changed({ABI_SETTING: release}, release = release)
    return others if len(others) == attr.depth else {SAME if python or release else ALONE: changed({})}

earlier_configurations = with_other_flags(
    _earlier_impl,
    ["python", "release"],
    inputs = [FIRST_PYTHON, PYTHON_SETTING_NAME] + RELEASE_SETTINGS,
    outputs = [PYTHON_SETTING_NAME, ABI_SETTING],
)
