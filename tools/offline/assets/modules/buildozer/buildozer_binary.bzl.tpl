"""An empty stand-in for the extension that Bazel's built-in module uses; `bazel mod` evaluates it."""

_empty = repository_rule(implementation = lambda rctx: rctx.file("BUILD.bazel"))

buildozer_binary = module_extension(implementation = lambda _: _empty(name = "buildozer_binary"))
