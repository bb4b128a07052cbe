"""Compilers and Python headers from conda-forge."""

load(":host.bzl", "run_host_program")

visibility(["//rules/...", "//third_party/..."])

def _conda_files_impl(rctx):
    attr, pins = rctx.attr, rctx.path(Label("//third_party:pins/conda.json"))
    rctx.watch(pins)
    run_host_program(rctx, "conda", ["fetch", pins, attr.environment, "env"] + attr.packages, "Fetching " + attr.environment)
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
