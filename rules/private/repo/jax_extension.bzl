"""The `jax` module extension."""

load("//rules/private:version.bzl", "release_numbers")
load(":environment.bzl", "JAX_RELEASE")
load(":hub.bzl", "release_aliases")
load(":package.bzl", "declare_package")
load(":pip_extension.bzl", "INDEX_ATTRS")

visibility("//rules")

_RELEASE = """\
load("{rule}", "jax_release")

jax_release(
    name = "release",
    available = {available},
    requested = {requested},
    requested_variable = "{variable}",
    visibility = ["//visibility:public"],
)
"""

_release = tag_class(
    doc = "A JAX release to build against, by the pin of its jaxlib. The first is the default.",
    attrs = INDEX_ATTRS | {
        "version": attr.string(doc = "Numbers and dots, such as 0.10.2.", mandatory = True),
    },
)

def _jax_impl(mctx):
    repositories = {}
    for tag in [tag for module in mctx.modules if module.is_root for tag in module.tags.release]:
        if not release_numbers(tag.version):
            fail("jax.release: `version` is %r. Use numbers and dots, such as 0.10.2." % tag.version)
        if tag.version in repositories:
            fail("jax.release: %s is declared twice." % tag.version)
        repositories[tag.version] = "jaxlib_" + tag.version.replace(".", "_")
        declare_package(
            mctx,
            name = repositories[tag.version],
            distribution = "jaxlib",
            version = tag.version,
            pins = tag.pins,
            includes = ["jaxlib/include"],
            index_url = tag.index_url,
            index_url_env = tag.index_url_env,
        )
    _jax_hub(name = "jax", repositories = repositories)
    return mctx.extension_metadata(reproducible = True)

def _jax_hub_impl(rctx):
    release = _RELEASE.format(
        rule = Label("//rules/private:jax_release.bzl"),
        available = rctx.attr.repositories.keys(),
        requested = repr(rctx.getenv(JAX_RELEASE, "").strip()),
        variable = JAX_RELEASE,
    )
    rctx.file("BUILD.bazel", release + release_aliases("jax", ":release", rctx.attr.repositories))

_jax_hub = repository_rule(
    implementation = _jax_hub_impl,
    attrs = {"repositories": attr.string_dict(doc = "The repository of each declared release, in order.")},
)

jax = module_extension(
    implementation = _jax_impl,
    doc = """The JAX releases to build against. Only the root module's declarations count.

`@jax` has the headers of XLA's FFI, from the selected jaxlib. In a rule's `toolchains`,
`@jax//:release` gives the make variables `JAX_VERSION` and `JAX_BUILD_TAG`.""",
    tag_classes = {"release": _release},
)
