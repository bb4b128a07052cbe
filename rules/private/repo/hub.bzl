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
config_setting(name = "is_{release}", flag_values = {{":release": "{release}"}})
"""

def release_aliases(name, repositories):
    """`aliases` for the release that `:release` gives. `repositories` maps releases to their names."""

    # With no release declared, `:release` must still be analysed, since it gives the error.
    repositories = repositories or {"none": name}
    conditions = [_CONDITION.format(release = release) for release in repositories]
    return "".join(conditions) + aliases(name, {":is_" + release: repo for release, repo in repositories.items()})

def aliases(name, repositories, no_match = ""):
    """The text of an alias for each of a pip repository's targets, and `name` for its `:cc`.

    Args:
      name: The hub's name, as users write it.
      repositories: Maps a condition to the name of a repository.
      no_match: The error when no condition holds.

    Returns:
      Text for a BUILD file.
    """
    return "".join([
        _ALIAS.format(
            name = repr(alias),
            # A select needs at least one branch, and no platform has this constraint.
            choices = {condition: "@%s//:%s" % (repo, target) for condition, repo in repositories.items()} or {"@platforms//:incompatible": ":none"},
            no_match = repr(no_match),
        )
        for alias, target in ({target: target for target in TARGETS} | {name: "cc"}).items()
    ])
