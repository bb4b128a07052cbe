"""The `version` module extension."""

load("//rules/private:version.bzl", "normalize_version", "with_suffix")
load(":environment.bzl", "git_hash", "version_suffix", "wheel_name")
load(":host.bzl", "probe")

visibility("//rules")

def _version_repository_impl(rctx):
    suffix = version_suffix(rctx)
    constants = {"GIT_HASH": git_hash(rctx), "VERSION_SUFFIX": suffix.text, "WHEEL_NAME": wheel_name(rctx)}
    base = "0"
    if rctx.attr.pyproject:
        rctx.watch(rctx.attr.pyproject)
        project = probe(rctx, "project", rctx.path(rctx.attr.pyproject))
        constants["PROJECT_NAME"], text = project["name"], project["version"]
        base = normalize_version(text)
        if not base:
            fail("%s: the version is %r, which is not a PEP 440 version such as 1.2.0." % (rctx.attr.pyproject, text))
    version = with_suffix(base, suffix.text) if suffix.text else base
    if not version:
        fail("%s gives the version suffix %r, which PEP 440 does not allow. Use one like rc1, .dev20260101 or +local, in that order." % (suffix.origin, suffix.text))
    if rctx.attr.pyproject:
        constants.update(PROJECT_VERSION = base, VERSION = version)
    rctx.file("BUILD.bazel")
    rctx.file("version.bzl", "".join(["%s = %r\n" % item for item in constants.items()]))

_version_repository = repository_rule(
    implementation = _version_repository_impl,
    attrs = {"pyproject": attr.label()},
)

_declare = tag_class(
    doc = """A repository whose version.bzl has `VERSION_SUFFIX`, `GIT_HASH` and `WHEEL_NAME`, from the environment.

With `pyproject` it also has `PROJECT_NAME`, `PROJECT_VERSION`, and `VERSION`, which is that with the suffix.""",
    attrs = {
        "name": attr.string(doc = "The repository's name.", mandatory = True),
        "pyproject": attr.label(doc = "A pyproject.toml whose `[project]` table has a `version`."),
    },
)

def _version_impl(mctx):
    for module in mctx.modules:
        for tag in module.tags.declare:
            _version_repository(name = tag.name, pyproject = tag.pyproject)
    return mctx.extension_metadata(reproducible = True)

version = module_extension(
    implementation = _version_impl,
    doc = "Version constants for BUILD files, under the schemes of tpu_sync, TensorFlow and JAX.",
    tag_classes = {"declare": _declare},
)
