"""The programs behind `bazel run` and `bazel test` targets."""
