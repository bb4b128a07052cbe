"""What the macros share in wiring their helper targets."""

load("@bazel_skylib//lib:paths.bzl", "paths")

visibility("//rules/...")

_FORWARDED = ["compatible_with", "exec_compatible_with", "restricted_to", "target_compatible_with", "testonly"]

# Every rule takes these. They belong to the target that the user named.
COMMON = _FORWARDED + ["deprecation", "tags", "visibility"]

def helper_name(name, role):
    """`dir/_x_role` for `dir/x`. The helper's outputs stay at the same depth as the target's."""
    return paths.join(paths.dirname(name), "_%s_%s" % (paths.basename(name), role))

def helper_kwargs(kwargs):
    """Common attributes for a helper, which builds only on behalf of the named target."""
    tags = list(kwargs.get("tags") or [])
    return pick(kwargs, _FORWARDED) | {
        "tags": tags if "manual" in tags else tags + ["manual"],
        "visibility": ["//visibility:private"],
    }

def pick(kwargs, names):
    return {name: value for name, value in kwargs.items() if name in names}

def omit(kwargs, names):
    return {name: value for name, value in kwargs.items() if name not in names}
