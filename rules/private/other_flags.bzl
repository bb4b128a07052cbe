"""Sets and restores other modules' flags: those of `flags.set`, and rules_python's."""

load("@ml_wheel_flags//:flags.bzl", "FLAGS")
load("//rules/private/python:setting.bzl", "PYTHON_FLAGS", "PYTHON_SETTING_NAME", "parse_python", "python_flags")

visibility("//rules/...")

# For each kind, the values that its flags had before they were set, as JSON.
_REPLACED = str(Label(":replaced_flags"))

_BOOLEANS = {"0": False, "1": True, "false": False, "no": False, "true": True, "yes": True}
_OF_RULES_PYTHON = [flag for flag in PYTHON_FLAGS if flag != PYTHON_SETTING_NAME]

def with_other_flags(implementation, kinds, inputs, outputs):
    """A transition whose implementation calls `other_flags` for these kinds."""
    for text in [text for text in FLAGS["python"] if not parse_python(text)]:
        fail("flags.set: `python` is %r. Use one like 3.12, 3.13t or 3.11-abi3." % text)
    names = [flag for kind in kinds for flag in _names(kind)] + [_REPLACED]
    return transition(implementation = implementation, inputs = depset(inputs + names).to_list(), outputs = depset(outputs + names).to_list())

def _names(kind):
    return [flag for values in FLAGS[kind].values() for flag in values] + (_OF_RULES_PYTHON if kind == "python" else [])

def other_flags(settings, own, **keys):
    """The outputs of such a transition. It is idempotent, so it gives no new configuration where nothing changes.

    Args:
      settings: The transition's inputs.
      own: Its other outputs.
      **keys: For each kind, the key to set the flags of. "" restores them, and None leaves them alone.

    Returns:
      A dict from flags to values.
    """
    replaced = json.decode(settings[_REPLACED] or "{}")
    values = {flag: settings[flag] for kind in keys for flag in _names(kind)}
    changing = {kind: key for kind, key in keys.items() if key != None}
    for kind in reversed(changing.keys()):
        values |= replaced.pop(kind, {})
    values |= own
    for kind, key in changing.items():
        for flag, text in _texts(kind, key).items():
            replaced.setdefault(kind, {})[flag] = str(values[flag]) if type(values[flag]) == "Label" else values[flag]
            values[flag] = _parse(flag, text, like = settings[flag])
    return values | {_REPLACED: json.encode(replaced) if replaced else ""}

def _texts(kind, key):
    texts = {flag: python_flags(key)[flag] for flag in _OF_RULES_PYTHON} if kind == "python" and parse_python(key) else {}

    # 2.12 stands for 2.12.0 too, and the longer key wins.
    for known in sorted(FLAGS[kind]):
        if known == key or kind == "release" and key.startswith(known + "."):
            texts |= FLAGS[kind][known]
    return texts

def _parse(flag, text, like):
    if type(like) == "string":
        return text
    if type(like) == "list":
        return text.split(",") if text else []
    if type(like) == "bool" and text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if type(like) == "int" and text.removeprefix("-").isdigit():
        return int(text)
    if type(like) == "Label" and text.startswith("//"):
        return "@@" + text  # buildifier: disable=canonical-repository
    fail("flags.set gives %s the value %r, and that flag takes %s." % (
        flag,
        text,
        {"bool": "true or false", "int": "a whole number"}.get(type(like), "a label that starts with //. Use an alias for a target of another repository"),
    ))
