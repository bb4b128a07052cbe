"""An empty stand-in: Debian's rules_java wraps rules that Bazel 8 has removed."""

module(name = "rules_java")
