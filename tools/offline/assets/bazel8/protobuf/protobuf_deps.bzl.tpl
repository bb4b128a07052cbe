"""An empty stand-in for a macro that Bazel calls after every WORKSPACE file."""

def protobuf_deps():
    pass
