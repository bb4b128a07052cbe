"""An empty stand-in for the extension that Bazel's built-in module uses."""

_empty = repository_rule(implementation = lambda rctx: rctx.file("BUILD.bazel"))

def _toolchains_impl(_mctx):
    _empty(name = "local_jdk")
    for ending in ["", "_darwin_arm64", "_darwin_x86_64", "_linux", "_windows"]:
        _empty(name = "remote_java_tools" + ending)

toolchains = module_extension(implementation = _toolchains_impl)
