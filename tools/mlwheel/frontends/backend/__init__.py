"""The hooks that pip, uv and build call, each a few Bazel commands."""
