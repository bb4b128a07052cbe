"""The `pip` module extension."""

load("//rules/private:names.bzl", "normalize_name")
load("//rules/private:version.bzl", "normalize_version")
load(":host.bzl", "read_text")
load(":package.bzl", "declare_package")
load(":pins.bzl", "is_sdist", "pin_command", "pin_key", "read_pins")
load(":pip.bzl", "pip_repository", "sdist_repository")

visibility("//rules")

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

def _pip_impl(mctx):
    for module in mctx.modules:
        for tag in module.tags.package:
            _declare_package(mctx, tag)
        for tag in module.tags.sdist:
            _declare_sdist(mctx, tag)
        for tag in module.tags.wheelhouse:
            _declare_wheelhouse(mctx, tag)
    return mctx.extension_metadata(reproducible = True)

def _declare_package(mctx, tag):
    distribution = tag.distribution or tag.name
    if tag.cxx_abi_library and tag.cxx_abi_library not in tag.libraries:
        fail("pip.package %s: `cxx_abi_library` is %r, which is not one of `libraries`." % (tag.name, tag.cxx_abi_library))
    declare_package(
        mctx,
        name = tag.name,
        distribution = distribution,
        version = _version(mctx, tag),
        pins = tag.pins,
        path = tag.path,
        path_env = tag.path_env,
        cxx_abi_library = tag.cxx_abi_library,
        deps = [str(dep) for dep in tag.deps],
        import_name = normalize_name(distribution),
        importable = tag.importable,
        includes = [path.rstrip("/") for path in tag.includes],
        index_url = tag.index_url,
        index_url_env = tag.index_url_env,
        libraries = tag.libraries,
    )

def _version(mctx, tag):
    if tag.version and tag.version_file or not (tag.version or tag.version_file or tag.path):
        fail("pip.package %s: set one of `version` and `version_file`." % tag.name)
    if not (tag.version or tag.version_file):
        return ""
    text = tag.version or read_text(mctx, tag.version_file)
    if text == None:
        fail("pip.package %s: `version_file` is %s, which does not exist." % (tag.name, tag.version_file))
    version = normalize_version(text)
    if not version:
        fail("pip.package %s: %s is %r, and must be one PEP 440 version, such as 1.2.0." % (tag.name, tag.version_file or "`version`", text))
    return version

def _declare_sdist(mctx, tag):
    key = pin_key(tag.distribution, tag.version)
    files = {file: digest for file, digest in read_pins(mctx, tag.pins).get(key, {}).items() if is_sdist(file)}
    if files:
        sdist_repository(name = tag.name, index_url = tag.index_url, index_url_env = tag.index_url_env, pins = json.encode({key: files}))
    else:
        _unpinned(name = tag.name, message = "The sdist of %s has no pin. Run: %s" % (key, pin_command(tag.pins, key + " --sdist")))

def _declare_wheelhouse(mctx, tag):
    pins = read_pins(mctx, tag.pins)
    if not pins:
        command = pin_command(tag.pins, " ".join(tag.requirements) + " --with-dependencies")
        _unpinned(name = tag.name, message = "pip.wheelhouse %s has no pins. Run: %s" % (tag.name, command))
        return
    pip_repository(
        name = tag.name,
        closure_of = tag.requirements,
        importable = tag.importable,
        index_url = tag.index_url,
        index_url_env = tag.index_url_env,
        pins = json.encode(pins),
    )

# It fails only when fetched, so that the command which writes the pins can still run.
_unpinned = repository_rule(
    implementation = lambda rctx: fail(rctx.attr.message),
    attrs = {"message": attr.string()},
)

pip = module_extension(
    implementation = _pip_impl,
    doc = "Hash-pinned pip packages, downloaded through the host's pip when a build first needs them.",
    tag_classes = {"package": _package, "sdist": _sdist, "wheelhouse": _wheelhouse},
)
