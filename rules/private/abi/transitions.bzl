"""Sets and clears the framework release that C++ is compiled for."""

load("//rules/private/python:setting.bzl", "NO_PYTHON", "PYTHON_FLAGS", "PYTHON_SETTING_NAME", "python_flags")

visibility("private")

_ABI = str(Label("//rules/settings:abi"))

def release_split(choose, inputs = []):
    """A transition into one configuration for each release that `choose(settings, attr)` returns."""

    def implementation(settings, attr):
        return {release: {_ABI: release} for release in choose(settings, attr)}

    return transition(implementation = implementation, inputs = inputs, outputs = [_ABI])

def _no_release_impl(settings, attr):
    drops_python = attr.python_independent and settings[PYTHON_SETTING_NAME]
    return {_ABI: ""} | (python_flags(NO_PYTHON) if drops_python else settings)

no_release = transition(implementation = _no_release_impl, inputs = PYTHON_FLAGS, outputs = PYTHON_FLAGS + [_ABI])
