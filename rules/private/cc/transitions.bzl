"""Turns hidden visibility on or off. Both are idempotent, so a target that is reached twice is built once."""

visibility("private")

_HIDING_FLAGS = {
    "//command_line_option:copt": "-fvisibility=hidden",
    "//command_line_option:cxxopt": "-fvisibility-inlines-hidden",
}

def _visibility_transition(is_hidden):
    def implementation(settings, attr):
        return {
            option: [other for other in settings[option] if other != flag] + ([flag] if is_hidden(attr) else [])
            for option, flag in _HIDING_FLAGS.items()
        }

    return transition(implementation = implementation, inputs = _HIDING_FLAGS.keys(), outputs = _HIDING_FLAGS.keys())

# A DLL exports only what it is told to, and MSVC knows neither flag.
extension_visibility = _visibility_transition(lambda attr: attr.hidden_visibility and not attr.is_for_windows)
default_visibility = _visibility_transition(lambda _: False)
