"""The configurations of an extension and its parts. Each transition is idempotent, so a target that is reached twice is built once."""

visibility("//rules/...")

# An extension has the path of its `binary`. This setting gives it another output folder, and ends below it.
BESIDE_BINARY = str(Label(":beside_binary"))

_LIMITED_API = str(Label("//rules/private/abi:limited_api"))

into_extension = transition(
    implementation = lambda settings, attr: {BESIDE_BINARY: attr.has_binary, _LIMITED_API: attr.limited_api or settings[_LIMITED_API]},
    inputs = [_LIMITED_API],
    outputs = [BESIDE_BINARY, _LIMITED_API],
)

into_variants = transition(implementation = lambda _, attr: {BESIDE_BINARY: attr.has_binary}, inputs = [], outputs = [BESIDE_BINARY])

into_data = transition(implementation = lambda _settings, _attr: {BESIDE_BINARY: False, _LIMITED_API: ""}, inputs = [], outputs = [BESIDE_BINARY, _LIMITED_API])

_HIDING_FLAGS = {
    "//command_line_option:copt": "-fvisibility=hidden",
    "//command_line_option:cxxopt": "-fvisibility-inlines-hidden",
}

def _visibility_transition(is_hidden):
    def implementation(settings, attr):
        return {BESIDE_BINARY: False} | {
            option: [other for other in settings[option] if other != flag] + ([flag] if is_hidden(attr) else [])
            for option, flag in _HIDING_FLAGS.items()
        }

    return transition(implementation = implementation, inputs = _HIDING_FLAGS.keys(), outputs = _HIDING_FLAGS.keys() + [BESIDE_BINARY])

# A DLL exports only what it is told to, and MSVC knows neither flag.
extension_visibility = _visibility_transition(lambda attr: attr.hidden_visibility and not attr.is_for_windows)
default_visibility = _visibility_transition(lambda _: False)
