"""The transitions. Each is idempotent, so a target that is reached twice is built once."""

load("@ml_wheel_python//:host.bzl", "RULES_PYTHON_FLAGS")
load("//rules/private/platforms:python.bzl", "NO_PYTHON", "parse_python")

visibility("private")

ABI = str(Label("//rules/settings:abi"))

_BASE_WHEEL = str(Label("//rules/private:base_wheel"))
_MANYLINUX = str(Label("//rules/settings:manylinux"))
_PYTHON = str(Label("//rules/settings:python"))
_PYTHON_FLAGS = [_PYTHON] + RULES_PYTHON_FLAGS.values()
_PLATFORMS = "//command_line_option:platforms"
_MODE = "//command_line_option:compilation_mode"
_HIDING_FLAGS = {
    "//command_line_option:copt": "-fvisibility=hidden",
    "//command_line_option:cxxopt": "-fvisibility-inlines-hidden",
}

def _with_visibility(settings, hidden):
    return {
        option: [other for other in settings[option] if other != flag] + ([flag] if hidden else [])
        for option, flag in _HIDING_FLAGS.items()
    }

extension_visibility = transition(
    implementation = lambda settings, attr: _with_visibility(settings, attr.hidden_visibility),
    inputs = _HIDING_FLAGS.keys(),
    outputs = _HIDING_FLAGS.keys(),
)

default_visibility = transition(
    implementation = lambda settings, _: _with_visibility(settings, False),
    inputs = _HIDING_FLAGS.keys(),
    outputs = _HIDING_FLAGS.keys(),
)

def _with_python(text):
    """Our setting, and those that make rules_python choose the same Python or else its default."""
    python = parse_python(text)
    values = {
        "py_freethreaded": "yes" if python and python.is_free_threaded else "no",
        "python_version": "3.%d" % python.minor if python else "",
    }
    return {_PYTHON: text} | {flag: values[name] for name, flag in RULES_PYTHON_FLAGS.items()}

def _without_chosen_python(settings, text):
    return _with_python(text) if settings[_PYTHON] else _kept(settings, _PYTHON_FLAGS)

def _kept(settings, names):
    return {name: settings[name] for name in names}

def _no_abi_impl(settings, attr):
    return {ABI: ""} | (_without_chosen_python(settings, NO_PYTHON) if attr.python_independent else _kept(settings, _PYTHON_FLAGS))

no_abi = transition(implementation = _no_abi_impl, inputs = _PYTHON_FLAGS, outputs = _PYTHON_FLAGS + [ABI])

# Build settings reach the exec configuration too, where they would choose the tool's own packages.
for_tools = transition(
    implementation = lambda settings, _: {ABI: "", _BASE_WHEEL: False, _MANYLINUX: "none"} | _without_chosen_python(settings, ""),
    inputs = _PYTHON_FLAGS,
    outputs = _PYTHON_FLAGS + [ABI, _BASE_WHEEL, _MANYLINUX],
)

def _each_combination_impl(settings, attr):
    pythons = {text: _with_python(text) for text in attr.pythons if parse_python(text)} or {"": _kept(settings, _PYTHON_FLAGS)}
    platforms = {str(label): [label] for label in attr.platforms} or {"": settings[_PLATFORMS]}
    return {
        ("%s %s" % (text, name)).strip() or "current": python | {_MANYLINUX: attr.manylinux or settings[_MANYLINUX], _PLATFORMS: platform}
        for text, python in pythons.items()
        for name, platform in platforms.items()
    }

each_combination = transition(
    implementation = _each_combination_impl,
    inputs = _PYTHON_FLAGS + [_MANYLINUX, _PLATFORMS],
    outputs = _PYTHON_FLAGS + [_MANYLINUX, _PLATFORMS],
)

def abi_split(choose, inputs = []):
    """A transition into one configuration for each ABI that `choose(settings, attr)` returns."""

    def implementation(settings, attr):
        return {abi: {ABI: abi} for abi in choose(settings, attr)}

    return transition(implementation = implementation, inputs = inputs, outputs = [ABI])

# py_wheel writes next to its BUILD file. A configuration of its own keeps that unfinished wheel
# out of bazel-bin, where a release script's `*.whl` would find it.
into_base_wheel = transition(
    implementation = lambda _settings, _attr: {_BASE_WHEEL: True},
    inputs = [],
    outputs = [_BASE_WHEEL],
)

def _wheel_contents_impl(settings, _attr):
    # fastbuild is what one gets by saying nothing. dbg has to be asked for, so it stays.
    return {_BASE_WHEEL: False, _MODE: "dbg" if str(settings[_MODE]) == "dbg" else "opt"}

wheel_contents = transition(
    implementation = _wheel_contents_impl,
    inputs = [_MODE],
    outputs = [_BASE_WHEEL, _MODE],
)
