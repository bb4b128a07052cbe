"""The transitions. Each is idempotent, so a target that is reached twice is built once."""

visibility("private")

ABI = str(Label("//rules/settings:abi"))

_BASE_WHEEL = str(Label("//rules/private:base_wheel"))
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

no_abi = transition(
    implementation = lambda _settings, _attr: {ABI: ""},
    inputs = [],
    outputs = [ABI],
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
