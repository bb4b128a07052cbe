"""The repository rule that holds pip packages: downloaded by their pins, or from a local folder."""

load(":host.bzl", "local_path", "probe", "read_text", "run_host_program")
load(":pins.bzl", "build_options", "is_sdist", "pin_command", "pin_key", "read_pins")
load(":shared_headers.bzl", "shared_headers")

visibility("//rules/...")

TARGETS = ["cc", "cxx_abi", "files", "headers", "importable", "py", "wheels"]

_FILES = """\
load("@bazel_skylib//rules:copy_file.bzl", "copy_file")
load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_library")

package(default_visibility = ["//visibility:public"])

# The package's own BUILD files were unpacked under another name, and get theirs back here.
_ESCAPED = glob(["{root}/**/*.ml_wheel_escaped"], allow_empty = True)

[copy_file(name = path + "_restore", src = path, out = path.rpartition(".")[0], allow_symlink = True) for path in _ESCAPED]

filegroup(
    name = "files",
    srcs = glob(["{root}/**"], allow_empty = True, exclude = _ESCAPED + ["**/__pycache__/**"]) +
           [path.rpartition(".")[0] for path in _ESCAPED],
)
"""

_SDIST = _FILES.format(root = "source") + """
exports_files(glob(["source/**"]))

filegroup(
    name = "archive",
    srcs = glob(["wheels/*"]),
)
"""

_BUILD = _FILES.format(root = "site-packages") + """
filegroup(
    name = "wheels",
    srcs = glob(["wheels/*.whl"], allow_empty = True),
)

filegroup(
    name = "importable",
    srcs = [":files"] + glob(["site-packages/**/__pycache__/*.pyc"], allow_empty = True),
)

py_library(
    name = "py",
    data = [":importable"],
    imports = ["site-packages"],
)

cc_library(
    name = "cxx_abi",
    defines = {defines},
)
"""

_CC = """
cc_library(
    name = "own_headers",
    hdrs = glob([folder + "/**" for folder in {includes}], allow_empty = True),
    includes = {includes},
    deps = [":cxx_abi"] + {deps},
)

alias(name = "headers", actual = ":shared_headers")

cc_library(
    name = "cc",
    srcs = {libraries},
    deps = [":headers"],
)
"""

def _pip_repository_impl(rctx):
    attr = rctx.attr
    paths = ["."] if attr.importable else attr.includes + attr.libraries + attr.more_files
    source = local_source(rctx, attr.path, attr.path_env)
    if source:
        paths = [attr.import_name] + attr.includes + attr.libraries if attr.importable else paths
        _watch(rctx, source, paths)
    pins = _pins(rctx)
    if not (source or pins):
        # No hub selects this repository. Only a command such as `bazel vendor` fetches it.
        rctx.file("BUILD.bazel")
        return

    request = {
        "closure_of": attr.closure_of,
        "cpu": attr.cpu,
        "is_exact": bool(attr.torch_build),
        "pins": pins,
        "python": attr.python,
        "source": str(source or ""),
        "unpack": paths,
    }
    fetch(rctx, request, source or " ".join(attr.closure_of or pins.keys()))
    if attr.torch_build and not source:
        _check_build(rctx, pins.keys()[0])

    for name, values in {"includes": attr.includes, "libraries": attr.libraries}.items():
        for path in values:
            if not rctx.path("site-packages/" + path).exists:
                fail("`%s` names %s, which %s does not have." % (name, path, source or pins.keys()[0]))
    defines = []
    if attr.cxx_abi_library:
        enabled = probe(rctx, "cxx11_abi", "site-packages/" + attr.cxx_abi_library)["enabled"]
        defines = ["_GLIBCXX_USE_CXX11_ABI=%d" % int(enabled)]
    includes = ["site-packages/" + path for path in attr.includes]
    rctx.file("BUILD.bazel", (_BUILD + (attr.cc_template or _CC)).format(
        defines = defines,
        deps = [str(dep) for dep in attr.deps],
        includes = includes,
        libraries = ["site-packages/" + path for path in attr.libraries],
    ) + shared_headers(rctx, _hub(rctx) if attr.python else None, includes, defines))

def _hub(rctx):
    return "@@" + rctx.name.removesuffix("_" + rctx.attr.hub_file)  # buildifier: disable=canonical-repository

def _check_build(rctx, key):
    found, wanted = probe(rctx, "torch", "site-packages")["build"], rctx.attr.torch_build
    if found != wanted:
        fail("The pinned wheel of %s is the %s build, and its torch.release says `build = %r`. Change that, or pin that build: %s" % (
            key,
            found,
            wanted,
            pin_command(None, key + build_options(wanted)),
        ))

def _pins(rctx):
    attr = rctx.attr
    if attr.hub_file:
        return json.decode(read_text(rctx, Label("%s//:%s.json" % (_hub(rctx), attr.hub_file))))
    pins = read_pins(rctx, attr.pins)
    if attr.closure_of and not pins:
        requirements = " ".join(attr.closure_of)
        fail("The pip.wheelhouse of %s has no pins. Run: %s --with-dependencies" % (requirements, pin_command(attr.pins, requirements)))
    return pins

def _sdist_repository_impl(rctx):
    key = pin_key(rctx.attr.distribution, rctx.attr.version)
    files = {file: digest for file, digest in read_pins(rctx, rctx.attr.pins).get(key, {}).items() if is_sdist(file)}
    if not files:
        fail("The sdist of %s has no pin. Run: %s --sdist" % (key, pin_command(rctx.attr.pins, key)))
    fetch(rctx, {"pins": {key: files}, "sdist": True}, "the sdist of " + key)
    rctx.file("BUILD.bazel", _SDIST)

def fetch(rctx, request, what):
    """Runs //tools/repo:fetch.py, in a repository rule with `DOWNLOAD_ATTRS`.

    Args:
      rctx: The repository context.
      request: A dict.
      what: What it fetches, for messages.
    """
    rctx.file("request.json", json.encode(request))

    # The pins fix the content, so another index is no reason to fetch again. Not depending on
    # the variable also keeps a password in it out of Bazel's marker files.
    index_url = rctx.os.environ.get(rctx.attr.index_url_env) or rctx.attr.index_url
    run_host_program(rctx, "fetch", ["request.json"], "Fetching %s" % what, {"ML_WHEEL_INDEX_URL": index_url})
    rctx.delete("request.json")

def local_source(rctx, path, variable):
    """The folder that takes the place of a download, or None.

    Args:
      rctx: The repository context.
      path: The declared folder, or "".
      variable: The environment variable that overrides it, or "".

    Returns:
      A path that holds the package's folder, as site-packages does.
    """
    text = variable and rctx.getenv(variable) or path
    return local_path(rctx, text) if text else None

def _watch(rctx, source, paths):
    """Makes Bazel look again whenever the folder's content changes, even at the same path."""
    for path in [source.get_child(path) for path in paths]:
        if path.is_dir:
            rctx.watch_tree(path)
        else:
            rctx.watch(path)

DOWNLOAD_ATTRS = {
    "index_url": attr.string(),
    "index_url_env": attr.string(),
    "pins": attr.label(),
}

sdist_repository = repository_rule(
    implementation = _sdist_repository_impl,
    attrs = DOWNLOAD_ATTRS | {"distribution": attr.string(mandatory = True), "version": attr.string(mandatory = True)},
)

pip_repository = repository_rule(
    implementation = _pip_repository_impl,
    doc = "The `pip` extension documents the attributes that it passes on.",
    attrs = DOWNLOAD_ATTRS | {
        "cc_template": attr.string(doc = "Other C++ targets than the usual. It defines `:own_headers`, and depends on them as `:shared_headers`."),
        "closure_of": attr.string_list(),
        "cpu": attr.string(),
        "cxx_abi_library": attr.string(),
        "deps": attr.label_list(),
        "hub_file": attr.string(doc = "Instead of `pins`: the file of the hub that has them. It is also what this name adds to the hub's."),
        "import_name": attr.string(),
        "importable": attr.bool(),
        "includes": attr.string_list(),
        "libraries": attr.string_list(),
        "more_files": attr.string_list(doc = "Files to unpack too, if they exist."),
        "path": attr.string(),
        "path_env": attr.string(),
        "python": attr.string(doc = "A Python ABI tag such as cp313t. Empty means the host's."),
        "torch_build": attr.string(doc = "The only build to accept, such as cu130."),
    },
)
