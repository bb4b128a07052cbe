"""Provides Bazel, for `bazelw` and the build backend. It uses the standard library alone."""
