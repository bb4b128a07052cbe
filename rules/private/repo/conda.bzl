"""Compilers and Python headers from conda-forge."""

load(":host.bzl", "run_host_program")

visibility(["//rules/...", "//third_party/..."])

def _client(rctx):
    """The user's own, or else the folder of py-rattler. Bazel fetches that only when its path is asked for."""
    for name in ["micromamba", "mamba", "conda"]:
        if rctx.which(name):
            return rctx.which(name)
    return rctx.path(Label("@ml_wheel_rattler//:BUILD.bazel")).dirname.get_child("site-packages")

def fetch_conda(rctx, environment, packages):
    """Unpacks a set of third_party/pins/conda.json into `env`: those packages of it, or else all."""
    pins = rctx.path(Label("//third_party:pins/conda.json"))
    rctx.watch(pins)
    for part in ["package", "program", "rattler"]:
        rctx.watch(Label("//tools/repo:conda_%s.py" % part))
    run_host_program(rctx, "conda", ["fetch", pins, environment, _client(rctx), "env"] + packages, "Fetching " + environment)

def _conda_files_impl(rctx):
    attr = rctx.attr
    fetch_conda(rctx, attr.environment, attr.packages)
    if attr.gcc_arguments:
        run_host_program(rctx, "gcc", attr.gcc_arguments, "Setting up " + attr.environment)
    rctx.file("prefix", str(rctx.path("env")))
    rctx.template("BUILD.bazel", attr.build_file, attr.substitutions)

conda_files = repository_rule(
    implementation = _conda_files_impl,
    doc = "The files of a set in third_party/pins/conda.json, checked by hash and unpacked into `env`.",
    attrs = {
        "build_file": attr.label(default = ":python.BUILD.bazel.tpl"),
        "environment": attr.string(mandatory = True),
        "gcc_arguments": attr.string_list(doc = "For //tools/repo:gcc.py, if it holds a compiler."),
        "packages": attr.string_list(doc = "If set, only these."),
        "substitutions": attr.string_dict(),
    },
)
