"""The providers that Bazel 7 has built in."""

load("//bazelw:rules.bzl", "PyInfo", "PyRuntimeInfo")

internal_PyInfo = PyInfo  # buildifier: disable=name-conventions
internal_PyRuntimeInfo = PyRuntimeInfo  # buildifier: disable=name-conventions
