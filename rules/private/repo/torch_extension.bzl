"""The `torch` module extension."""

load("//rules/private:version.bzl", "release_numbers")
load(":environment.bzl", "TORCH_RELEASES", "TORCH_SOURCE", "requested_torch_releases")
load(":host.bzl", "read_text")
load(":hub.bzl", "release_aliases")
load(":package.bzl", "declare_package")
load(":pip.bzl", "local_source", "pip_repository")
load(":pip_extension.bzl", "INDEX_ATTRS")

visibility("//rules")

_CONTENTS = dict(
    cxx_abi_library = "torch/lib/libc10.so",
    deps = [str(Label("//rules:python_headers"))],
    includes = ["torch/include", "torch/include/torch/csrc/api/include"],
    libraries = ["torch/lib/lib%s.so" % name for name in ["c10", "torch", "torch_cpu", "torch_python"]],
)

_release = tag_class(
    doc = "A torch release to build against. With no ABI set, `@torch` is the first.",
    attrs = INDEX_ATTRS | {
        "version": attr.string(doc = "Three numbers, such as 2.13.0.", mandatory = True),
    },
)

def _torch_impl(mctx):
    repositories = {}
    for tag in [tag for module in mctx.modules if module.is_root for tag in module.tags.release]:
        if len(release_numbers(tag.version) or []) != 3:
            fail("torch.release: `version` is %r. Use three numbers, such as 2.13.0; the pin chooses the build." % tag.version)
        if tag.version in repositories:
            fail("torch.release: %s is declared twice." % tag.version)
        repositories[tag.version] = "torch_" + tag.version.replace(".", "_")
        declare_package(
            mctx,
            name = repositories[tag.version],
            distribution = "torch",
            version = tag.version,
            pins = tag.pins,
            index_url = tag.index_url,
            index_url_env = tag.index_url_env,
            **_CONTENTS
        )
    pip_repository(name = "torch_installed", path_env = TORCH_SOURCE, **_CONTENTS)
    _torch_hub(name = "torch", repositories = repositories)
    return mctx.extension_metadata(reproducible = True)

def _torch_hub_impl(rctx):
    repositories = dict(rctx.attr.repositories)
    installed, problem = _installed_release(rctx)
    if installed:
        repositories[installed] = "torch_installed"

    # Every user of the rules loads this file, so a fault is recorded, for torch targets to report.
    rctx.file("releases.bzl", "RELEASES = %r\n" % struct(
        available = repositories.keys(),
        installed = installed,
        installed_variable = TORCH_SOURCE,
        problem = problem,
        requested = requested_torch_releases(rctx),
        requested_variable = TORCH_RELEASES,
    ))
    rctx.file("BUILD.bazel", release_aliases(
        "torch",
        Label("//rules/private:torch_release"),
        repositories,
        otherwise = Label("//rules/private:torch_fault"),
    ))

def _installed_release(rctx):
    source = local_source(rctx, "", TORCH_SOURCE)
    if not source:
        return "", ""
    for line in (read_text(rctx, source.get_child("torch/version.py")) or "").splitlines():
        name, _, value = line.partition("=")
        if name.partition(":")[0].strip() == "__version__":
            version = value.strip().strip("'\"")
            rest = version.lstrip("0123456789.")
            release = version.removesuffix(rest).rstrip(".")
            if len(release_numbers(release) or []) == 3:
                return release, ""
    return "", "%s is %s, which has no torch/version.py with a version. Name the site-packages folder that holds torch." % (TORCH_SOURCE, source)

_torch_hub = repository_rule(
    implementation = _torch_hub_impl,
    attrs = {"repositories": attr.string_dict(doc = "The repository of each declared release, in order.")},
)

torch = module_extension(
    implementation = _torch_impl,
    doc = """The torch releases to build against. Only the root module's declarations count.

`@torch` has the targets of a `pip.package`, for the release that the current ABI names.""",
    tag_classes = {"release": _release},
)
