"""The `python` setting, and the flags of rules_python that go with it."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@ml_wheel_dependencies//:versions.bzl", "RULES_PYTHON")

visibility("//rules/...")

PYTHON_SETTING_NAME = str(Label("//rules/settings:python"))
PYTHON_SETTING = {"_python": attr.label(default = PYTHON_SETTING_NAME)}

# In a matrix with several Pythons, the first of them. GPU code compiles there for all that it can serve,
# and the others use its copy of a package's headers.
FIRST_PYTHON = str(Label(":first_python"))

# The setting's values where no Python is asked for, as below `python_independent`, and below our own tool.
NO_PYTHON = "none"
TOOLS_PYTHON = "tools"

# rules_python registers this one in every module graph.
ASKED_FOR_TOOLS = "3.11"

_VERSION_FLAG = str(Label("@rules_python//python/config_settings:python_version"))
_THREADING_FLAG = str(Label("@rules_python//python/config_settings:py_freethreaded"))

PYTHON_FLAGS = [PYTHON_SETTING_NAME] + [
    flag
    for flag, since in {_VERSION_FLAG: (0, 24), _THREADING_FLAG: (0, 39)}.items()
    if RULES_PYTHON >= since
]

def python_flags(text, like = None):
    """Values for `PYTHON_FLAGS`: our setting, and what makes rules_python choose the same Python or else its default."""
    python = parse_python(like or text)
    values = {
        PYTHON_SETTING_NAME: text,
        _THREADING_FLAG: "yes" if python and python.is_free_threaded else "no",
        _VERSION_FLAG: "3.%d" % python.minor if python else "",
    }
    return {flag: values[flag] for flag in PYTHON_FLAGS}

def parse_python(text):
    """Reads a value of the `python` setting.

    Args:
      text: One like 3.12, 3.13t or 3.11-abi3.

    Returns:
      A struct of `abi`, `minor`, `is_free_threaded` and `is_limited`, or None for any other text.
    """
    ending = text.removeprefix("3.").lstrip("0123456789")
    minor = text.removeprefix("3.").removesuffix(ending)
    if not (text.startswith("3.") and minor and ending in ("", "t", "-abi3")):
        return None
    return struct(
        abi = "cp3%d%s" % (int(minor), ending.removesuffix("-abi3")),
        is_free_threaded = ending == "t",
        is_limited = ending == "-abi3",
        minor = int(minor),
    )

def chosen_python(ctx):
    """The parsed setting of a rule with `PYTHON_SETTING`, or None if the toolchain decides.

    Args:
      ctx: The rule's context.

    Returns:
      As `parse_python`.
    """
    text = ctx.attr._python[BuildSettingInfo].value
    if text == NO_PYTHON:
        fail("A target below `python_independent = True` depends on Python's headers or on a pinned package for one Python. Move it out.")
    if text and not parse_python(text):
        fail("--@rules_ml_wheel//rules/settings:python is %r. Use one like 3.12, 3.13t or 3.11-abi3." % text)
    return parse_python(text)
