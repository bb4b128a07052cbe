"""This repository's own files, for the tests that read them or start Bazel in a copy.

glob() stops at each package, so a repository rule lists them. It watches every folder.
"""

_BUILD = """\
load("{rule}", "as_runfiles")

as_runfiles(name = "checkout", srcs = glob(["files/**"]), visibility = ["//visibility:public"])
"""

# A change to these is no reason to run such a test again.
_LEFT_OUT = [".git", "benchmarks", "docs", "tests"]

# Without it, a BUILD file would start a package here too.
_ENDING = ".file"

def _is_ignored(name, patterns):
    halves = [pattern.partition("*") for pattern in patterns]
    return any([name.startswith(start) and name.endswith(end) if star else name == start for start, star, end in halves])

def _checkout_impl(rctx):
    root = rctx.path(Label("//:.gitignore")).dirname
    patterns = [line.strip("/") for line in rctx.read(root.get_child(".gitignore"), watch = "yes").splitlines()]
    queue = [path for path in root.readdir(watch = "yes") if path.basename not in _LEFT_OUT]
    for _ in range(1 << 30):
        if not queue:
            break
        path = queue.pop()
        if _is_ignored(path.basename, patterns):
            continue
        if path.is_dir:
            queue += path.readdir(watch = "yes")
        else:
            rctx.symlink(path, "files" + str(path).removeprefix(str(root)) + _ENDING)
    rctx.file("BUILD.bazel", _BUILD.format(rule = Label(":checkout.bzl")))

checkout = repository_rule(implementation = _checkout_impl)

def _as_runfiles_impl(ctx):
    links = {"checkout/" + file.owner.name.removeprefix("files/").removesuffix(_ENDING): file for file in ctx.files.srcs}
    return [DefaultInfo(runfiles = ctx.runfiles(root_symlinks = links))]

as_runfiles = rule(implementation = _as_runfiles_impl, attrs = {"srcs": attr.label_list(allow_files = True)})
