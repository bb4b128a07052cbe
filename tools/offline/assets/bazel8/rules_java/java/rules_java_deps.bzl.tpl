"""An empty stand-in for a macro that Bazel calls after every WORKSPACE file."""

def rules_java_dependencies():
    pass
