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
config_setting(name = "{name}", flag_values = {{"{flag}": "{value}"}})
"""

def release_aliases(name, repositories, more_targets):
    """`aliases` for the release and build that `:build` gives. With none, they lead to `:release`, which says why."""
    releases = {key.partition("+")[0]: None for key in repositories.keys()}
    conditions = [_CONDITION.format(flag = ":selected", name = "is_" + release, value = release) for release in releases]
    conditions += [_CONDITION.format(flag = ":build", name = "uses_" + key, value = key) for key in repositories]
    by_condition = {":uses_" + key: repo for key, repo in repositories.items()}
    otherwise = {"//conditions:default": ":release"}
    return "".join(conditions) + aliases(name, by_condition, otherwise = otherwise, more_targets = more_targets)

def aliases(name, repositories, no_match = "", otherwise = {}, more_targets = []):
    """The text of an alias for each of a pip repository's targets, and `name` for its `:cc`.

    Args:
      name: The hub's name, as users write it.
      repositories: Maps a condition to the name of a repository.
      no_match: The error when no condition holds.
      otherwise: More branches, which are the same for every alias.
      more_targets: Targets that the repositories have besides the usual ones.

    Returns:
      Text for a BUILD file.
    """
    return "".join([
        _ALIAS.format(
            name = repr(alias),
            # A select needs at least one branch, and no platform has this constraint.
            choices = {condition: "@%s//:%s" % (repo, target) for condition, repo in repositories.items()} | otherwise or {"@platforms//:incompatible": ":none"},
            no_match = repr(no_match),
        )
        for alias, target in ({target: target for target in TARGETS + more_targets} | {name: "cc"}).items()
    ])
