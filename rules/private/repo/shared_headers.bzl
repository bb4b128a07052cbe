"""Lets the Pythons of a matrix use the first one's copy of a package's headers, where their own is equal.

Bazel checks every header for changes before each build, and torch has 9,400 in each of its wheels.
"""

load("//rules/private/python:platforms.bzl", "first_condition")
load(":host.bzl", "probe")

visibility("private")

_LOAD = 'load("@bazel_skylib//rules:common_settings.bzl", "string_setting")\n'

_UNSHARED = 'alias(name = "shared_headers", actual = ":own_headers")\n'

_SHARED = """
string_setting(name = "digest", build_setting_default = "{digest}")

config_setting(name = "is_like_first", flag_values = {{"{hub}//:first_digest": "{digest}"}})

alias(
    name = "shared_headers",
    actual = select({{":is_like_first": "{hub}//:first_own_headers", "//conditions:default": ":own_headers"}}),
)
"""

# No digest is empty, so nothing asks for the headers of `:no_first`.
_FIRST = """
string_setting(name = "no_first", build_setting_default = "")

[
    alias(
        name = "first_" + target,
        actual = select({{when: repo + "//:" + target for when, repo in {repositories}.items()}} | {{"//conditions:default": ":no_first"}}),
        tags = ["manual"],
        visibility = ["//visibility:public"],
    )
    for target in ["digest", "own_headers"]
]
"""

def shared_headers(rctx, hub, folders, defines):
    """Text for a package's BUILD file: `:shared_headers`, which is its `:own_headers` or an equal target.

    Args:
      rctx: The context of its repository.
      hub: The hub's repository as in a label, if there is a wheel for each Python.
      folders: The paths of the headers.
      defines: The macros that come with them.

    Returns:
      Text for the end of the file.
    """
    if not (hub and folders):
        return _UNSHARED
    return _LOAD + _SHARED.format(digest = " ".join([probe(rctx, "tree", *folders)["sha256"]] + defines), hub = hub)

def first_python_aliases(repositories):
    """The hub's part of it. `repositories` maps each pinned (Python, CPU) to its repository."""
    choices = {str(first_condition(*pair)): "@" + name for pair, name in repositories.items()}
    return _LOAD + _FIRST.format(repositories = choices)
