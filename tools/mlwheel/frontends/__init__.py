"""The ways in: Bazel's actions, `bazel run`, the command and the build backend."""
