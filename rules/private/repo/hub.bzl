"""BUILD files of aliases. Bazel fetches only the repository that a `select` chooses."""

load(":pip.bzl", "TARGETS")

visibility("private")

_ALIAS = """
alias(
    name = {name},
    actual = select({choices}, no_match_error = {no_match}),
    visibility = ["//visibility:public"],
)
"""

_CONDITION = """
config_setting(
    name = "is_{release}",
    flag_values = {{"{flag}": "{release}"}},
    visibility = ["//visibility:public"],
)
"""

def release_aliases(name, flag, repositories, otherwise = None):
    """`aliases` for the release that `flag` gives. `repositories` maps releases to their names."""
    conditions = [_CONDITION.format(flag = flag, release = release) for release in repositories]
    return "".join(conditions) + aliases(name, {":is_" + release: repo for release, repo in repositories.items()}, otherwise = otherwise)

def aliases(name, repositories, no_match = "", otherwise = None):
    """The text of an alias for each of a pip repository's targets, and `name` for its `:cc`.

    Args:
      name: The hub's name, as users write it.
      repositories: Maps a condition to the name of a repository.
      no_match: The error when no condition holds.
      otherwise: A label to take then, instead of that error.

    Returns:
      Text for a BUILD file.
    """

    # A select needs at least one branch, and no platform has this constraint.
    last = {"//conditions:default": str(otherwise)} if otherwise else {} if repositories else {"@platforms//:incompatible": ":none"}
    return "".join([
        _ALIAS.format(
            name = repr(alias),
            choices = {condition: "@%s//:%s" % (repo, target) for condition, repo in repositories.items()} | last,
            no_match = repr(no_match),
        )
        for alias, target in ({target: target for target in TARGETS} | {name: "cc"}).items()
    ])
