"""Runs a pytest file as a Bazel test."""

load("@rules_python//python:defs.bzl", "py_test")

# For the `env_inherit` of a test that downloads through the user's own settings.
PIP_VARIABLES = ["HOME", "HTTPS_PROXY", "PIP_CERT", "PIP_CONFIG_FILE", "PIP_FIND_LINKS", "PIP_INDEX_URL"]

def pytest_test(name, src = None, files = {}, data = [], deps = [], env = {}, **kwargs):
    """Declares the test.

    Args:
      name: The target's name.
      src: The pytest file; by default `<name>.py`.
      files: Maps names to targets. The test finds a target's files with `runfiles.files(name)`.
      data: Other runfiles.
      deps: Libraries besides pytest and //tests/support.
      env: Environment variables.
      **kwargs: For `py_test`.
    """
    src = src or name + ".py"
    py_test(
        name = name,
        srcs = [src, "//tests/support:pytest_main.py"],
        args = ["$(rootpath %s)" % src],
        data = data + files.values(),
        env = env | {"FILES_" + key: "$(rootpaths %s)" % label for key, label in files.items()},
        legacy_create_init = 0,
        main = "//tests/support:pytest_main.py",
        deps = deps + ["//tests/support"],
        **kwargs
    )

def bazel_test(name, tags = [], files = {}, data = [], **kwargs):
    """A `pytest_test` that starts Bazel in a copy of this repository."""
    pytest_test(
        name = name,
        data = data + ["@checkout"],
        # What bazelw needs to choose the Bazel that runs this test.
        env_inherit = ["BAZEL", "BAZELW_CACHE", "HOME", "PATH"],
        files = files | {"tool_wheels": "//tests/support:tool_wheels"},
        tags = tags + ["exclusive", "no-sandbox"],
        **kwargs
    )
