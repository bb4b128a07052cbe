"""The `pip` module extension."""

load(":claims.bzl", "claims")
load(":package.bzl", "pip_package")
load(":pip.bzl", "pip_repository", "sdist_repository")

visibility("//rules/...")

INDEX_ATTRS = {
    "index_url": attr.string(doc = "The index to download from. By default pip's own configuration decides."),
    "index_url_env": attr.string(doc = "An environment variable that overrides `index_url`. Use it for a URL with a password."),
    "pins": attr.label(doc = "The pin file, which `@rules_ml_wheel//tools:pin` writes."),
}

_NAME_ATTRS = {"name": attr.string(doc = "The repository's name.", mandatory = True)}

_SHARED_ATTRS = INDEX_ATTRS | _NAME_ATTRS | {
    "importable": attr.bool(doc = "Whether to unpack everything, so that `:py` can be imported."),
}

_package = tag_class(
    doc = """One release of a package, without its dependencies, for the target's Python and CPU.

The repository has `:headers`, `:cc` (the headers and `libraries`; also under the repository's own
name), `:cxx_abi`, `:py`, `:files` and `:wheels`, and `VERSION` in version.bzl.""",
    attrs = _SHARED_ATTRS | {
        "cxx_abi_library": attr.string(doc = "One of `libraries`, whose `_GLIBCXX_USE_CXX11_ABI` dependents are to compile with."),
        "deps": attr.label_list(doc = "C++ libraries that the headers include."),
        "distribution": attr.string(doc = "The package's name on the index. By default, `name`."),
        "includes": attr.string_list(doc = "Folders of headers, relative to site-packages."),
        "libraries": attr.string_list(doc = "Libraries to link, relative to site-packages."),
        "path": attr.string(doc = "A checkout or a site-packages folder to use instead of a download."),
        "path_env": attr.string(doc = "An environment variable that, when set, overrides `path`."),
        "version": attr.string(doc = "The release."),
        "version_file": attr.label(doc = "A file that holds the release, instead of `version`."),
    },
)

_wheelhouse = tag_class(
    doc = """Packages with all their dependencies, for the host's Python: what a test installs.

The repository has `:wheels`, `:py` and `:files`.""",
    attrs = _SHARED_ATTRS | {
        "requirements": attr.string_list(doc = "What to download. The pin file decides the versions.", mandatory = True),
    },
)

_sdist = tag_class(
    doc = """A release's source archive, unpacked into the folder `source`.

The repository has `:files` and `:archive`, and exports each file, as in `@name//:source/README.md`.""",
    attrs = INDEX_ATTRS | _NAME_ATTRS | {
        "distribution": attr.string(doc = "The package's name on the index.", mandatory = True),
        "version": attr.string(doc = "The release.", mandatory = True),
    },
)

def pip_sdist(name, **kwargs):
    """Declares a source archive. The arguments are the attributes of `pip.sdist`."""
    sdist_repository(name = name, **kwargs)

def pip_wheelhouse(name, requirements, **kwargs):
    """Declares packages with their dependencies. The arguments are the attributes of `pip.wheelhouse`."""
    pip_repository(name = name, closure_of = requirements, **kwargs)

_MACROS = {"package": pip_package, "sdist": pip_sdist, "wheelhouse": pip_wheelhouse}

def _pip_impl(mctx):
    for claim in claims(mctx, "pip", _MACROS):
        _MACROS[claim.kind](**claim.attributes)
    return mctx.extension_metadata(reproducible = True)

pip = module_extension(
    implementation = _pip_impl,
    doc = """Hash-pinned pip packages, downloaded through the host's pip when a build first needs them.

If several modules declare one name, it is that of the module nearest the root. Each other module's
declaration is also there as `<module>.<name>`.""",
    tag_classes = {"package": _package, "sdist": _sdist, "wheelhouse": _wheelhouse},
)
