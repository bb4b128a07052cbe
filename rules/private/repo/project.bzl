"""The root module's files, for an sdist. glob() stops at each package, and no rule can take a BUILD file that it is not given."""

load(":environment.bzl", "fixed_version")
load(":host.bzl", "run_host_program")

visibility("private")

_BUILD = """\
exports_files(["listing.json"])

filegroup(name = "files", srcs = glob(["files/*"], allow_empty = True), visibility = ["//visibility:public"])
"""

def _project_files_impl(rctx):
    rctx.watch(Label("//tools/repo:belonging.py"))
    watched = run_host_program(rctx, "project", [rctx.workspace_root, fixed_version(rctx)], "Listing the project's files")
    for path in [rctx.path(text) for text in watched.split("\0")]:
        if path.is_dir:
            path.readdir(watch = "yes")
        else:
            rctx.watch(path)
    rctx.file("BUILD.bazel", _BUILD)

project_files = repository_rule(implementation = _project_files_impl, local = True)
