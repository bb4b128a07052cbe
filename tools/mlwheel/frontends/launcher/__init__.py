"""Gets a Bazel binary, for the build backend and `bazelw`. It uses the standard library alone."""
