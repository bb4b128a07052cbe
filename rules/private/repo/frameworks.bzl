"""The releases of torch and of JAX: a pinned package for each, behind one repository that selects."""

load("//rules/private:version.bzl", "release_numbers")
load(":environment.bzl", "INSTALLED_BY", "requested_releases")
load(":host.bzl", "read_text")
load(":hub.bzl", "release_aliases")
load(":package.bzl", "pip_package")
load(":pip.bzl", "local_source", "pip_repository")
load(":pip_extension.bzl", "INDEX_ATTRS")

visibility("//rules")

# `numbers` is how many a release must have, if that is fixed. `variant` is the setting that overrides the flag.
_FRAMEWORKS = {
    "jax": struct(
        contents = dict(includes = ["jaxlib/include"]),
        distribution = "jaxlib",
        flag = "jax_version",
        form = "numbers and dots, such as 0.10.2",
        numbers = None,
        variant = None,
    ),
    "torch": struct(
        contents = dict(
            cxx_abi_library = "torch/lib/libc10.so",
            deps = [Label("//rules:python_headers")],
            includes = ["torch/include", "torch/include/torch/csrc/api/include"],
            libraries = ["torch/lib/lib%s.so" % name for name in ["c10", "torch", "torch_cpu", "torch_python"]],
        ),
        distribution = "torch",
        flag = "torch_abis",
        form = "three numbers, such as 2.13.0; the pin chooses the build",
        numbers = 3,
        variant = str(Label("//rules/settings:abi")),
    ),
}

_SETTINGS = """\
load("@bazel_skylib//rules:common_settings.bzl", "string_setting")
load("{rule}", "current_release")

package(default_visibility = ["//visibility:public"])

string_setting(name = "declared", build_setting_default = {declared})

current_release(name = "release", declared = ":declared", flag = "{flag}", variant = {variant})

current_release(name = "selected", declared = ":declared", flag = "{flag}", variant = {variant}, is_condition = True)
"""

def _declare(name, releases):
    framework, repositories = _FRAMEWORKS[name], {}
    for version, index in releases:
        numbers = release_numbers(version)
        if not numbers or framework.numbers not in (None, len(numbers)):
            fail("%s.release: `version` is %r. Use %s." % (name, version, framework.form))
        if version in repositories:
            fail("%s.release: %s is declared twice." % (name, version))
        repositories[version] = "%s_%s" % (framework.distribution, version.replace(".", "_"))
        pip_package(name = repositories[version], distribution = framework.distribution, version = version, **(index | framework.contents))
    if name in INSTALLED_BY:
        pip_repository(name = name + "_installed", path_env = INSTALLED_BY[name], **framework.contents)
    _framework_hub(name = name, framework = name, repositories = repositories)

def _framework_hub_impl(rctx):
    name, repositories = rctx.attr.framework, dict(rctx.attr.repositories)
    flag = "//rules/settings:" + _FRAMEWORKS[name].flag
    source = local_source(rctx, "", INSTALLED_BY.get(name))
    installed = _installed_release(rctx, source.get_child(name, "version.py")) if source else ""
    problem = ""
    if installed:
        repositories[installed] = name + "_installed"
    elif source:
        problem = "%s is %s, which has no %s/version.py with a version. Name the site-packages folder that holds %s." % (INSTALLED_BY[name], source, name, name)
    declared = requested_releases(rctx, name) | {
        "available": repositories.keys(),
        "flag": "--@rules_ml_wheel" + flag,
        "installed": installed,
        "installed_by": INSTALLED_BY.get(name),
        "name": name,
        "problem": problem,
    }
    rctx.file("BUILD.bazel", _SETTINGS.format(
        declared = repr(json.encode(declared)),
        flag = Label(flag),
        rule = Label("//rules/private/abi:releases.bzl"),
        variant = repr(_FRAMEWORKS[name].variant),
    ) + release_aliases(name, repositories))

def _installed_release(rctx, version_file):
    for line in (read_text(rctx, version_file) or "").splitlines():
        name, _, value = line.partition("=")
        if name.partition(":")[0].strip() == "__version__":
            version = value.strip().strip("'\"")
            release = version.removesuffix(version.lstrip("0123456789.")).rstrip(".")
            if len(release_numbers(release) or []) == 3:
                return release
    return ""

_framework_hub = repository_rule(
    implementation = _framework_hub_impl,
    attrs = {"framework": attr.string(), "repositories": attr.string_dict(doc = "The repository of each declared release, in order.")},
)

def _extension(name, doc):
    def implementation(mctx):
        tags = [tag for module in mctx.modules if module.is_root for tag in module.tags.release]
        _declare(name, [(tag.version, {key: getattr(tag, key) for key in INDEX_ATTRS}) for tag in tags])
        return mctx.extension_metadata(reproducible = True)

    version = attr.string(doc = "The release: %s." % _FRAMEWORKS[name].form, mandatory = True)
    release = tag_class(doc = "A release to build against. The first is the default.", attrs = INDEX_ATTRS | {"version": version})
    return module_extension(implementation = implementation, doc = doc, tag_classes = {"release": release})

jax = _extension("jax", """The JAX releases to build against, by the pins of their jaxlib. Only the root module's declarations count.

`@jax` has the headers of XLA's FFI, from the selected jaxlib. In a rule's `toolchains`,
`@jax//:release` gives the make variables `JAX_VERSION` and `JAX_BUILD_TAG`.""")

torch = _extension("torch", """The torch releases to build against. Only the root module's declarations count.

`@torch` has the targets of a `pip.package`, for the release that is being compiled for.""")

# buildifier: disable=unnamed-macro
def jax_releases(versions, **kwargs):
    """Declares `@jax`.

    Args:
      versions: The releases.
      **kwargs: The other attributes of `jax.release`.
    """
    _declare("jax", [(version, kwargs) for version in versions])

# buildifier: disable=unnamed-macro
def torch_releases(versions, **kwargs):
    """Declares `@torch`.

    Args:
      versions: The releases.
      **kwargs: The other attributes of `torch.release`.
    """
    _declare("torch", [(version, kwargs) for version in versions])
