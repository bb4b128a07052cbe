"""The `version` module extension."""

load("//rules/private:version.bzl", "normalize_version", "with_suffix")
load(":claims.bzl", "claims")
load(":environment.bzl", "version_variables")
load(":host.bzl", "probe")

visibility("//rules/...")

def _version_repository_impl(rctx):
    given = version_variables(rctx)
    constants = {"GIT_HASH": given.git_hash, "VERSION_SUFFIX": given.suffix, "WHEEL_NAME": given.wheel_name}
    base = "0"
    if rctx.attr.pyproject:
        files = [label for label in (rctx.attr.pyproject, rctx.attr.version_file) if label]
        for label in files:
            rctx.watch(label)
        project = probe(rctx, "project", *[rctx.path(label) for label in files])
        constants["PROJECT_NAME"], text = project["name"], project["version"]
        base = normalize_version(text)
        if not base:
            fail("%s: the version is %r, which is not a PEP 440 version such as 1.2.0." % (files[-1], text))
    elif rctx.attr.version_file:
        fail("version.declare has `version_file`, and needs `pyproject` too, for the project's name.")
    version = with_suffix(base, given.suffix) if given.suffix else base
    if not version:
        fail("%s gives the version suffix %r, which PEP 440 does not allow. Use one like rc1, .dev20260101 or +local, in that order." % (given.origin, given.suffix))
    if rctx.attr.pyproject:
        constants.update(PROJECT_VERSION = base, VERSION = version)
    rctx.file("BUILD.bazel")
    rctx.file("version.bzl", "".join(["%s = %r\n" % item for item in constants.items()]))

_version_repository = repository_rule(
    implementation = _version_repository_impl,
    attrs = {"pyproject": attr.label(), "version_file": attr.label()},
)

_declare = tag_class(
    doc = """A repository whose version.bzl has `VERSION_SUFFIX`, `GIT_HASH` and `WHEEL_NAME`, from the environment.

With `pyproject` it also has `PROJECT_NAME`, `PROJECT_VERSION`, and `VERSION`, which is that with the suffix.""",
    attrs = {
        "name": attr.string(doc = "The repository's name.", mandatory = True),
        "pyproject": attr.label(doc = "A pyproject.toml whose `[project]` table has a `version`, unless `version_file` gives it."),
        "version_file": attr.label(doc = "For a `dynamic` version: a Python file that assigns a string to `__version__`."),
    },
)

_LOAD = 'load("@{name}//:version.bzl", {prefix}_base = "PROJECT_VERSION", {prefix}_full = "VERSION", {prefix}_name = "PROJECT_NAME")'

def _lost_versions_impl(rctx):
    lines, rows = ['load("@bazel_skylib//rules:common_settings.bzl", "string_setting")'], []
    for index, (own, (plain, repository)) in enumerate(rctx.attr.lost.items()):
        projects = []
        for prefix, name in [("own%d" % index, own), ("got%d" % index, plain)]:
            lines.append(_LOAD.format(name = name, prefix = prefix))
            projects.append('{{"name": {0}_name, "versions": [{0}_base, {0}_full]}}'.format(prefix))
        rows.append("[%r, %s, %r]" % (repository, ", ".join(projects), "use_repo(version, %s = %r)" % (plain, own)))
    lines.append('string_setting(name = "lost", build_setting_default = json.encode([%s]), visibility = ["//visibility:public"])' % ", ".join(rows))
    rctx.file("BUILD.bazel", "\n".join(lines))

lost_versions = repository_rule(
    implementation = _lost_versions_impl,
    doc = "A `load` cannot tell who calls it. So this lists the modules that get another's version, and their wheels refuse it.",
    attrs = {"lost": attr.string_list_dict(doc = "Maps a module's own name for the declaration to the plain name, and the module's repository.")},
)

def version_declare(name, pyproject = None, version_file = None):
    """Declares version constants. The arguments are the attributes of `version.declare`."""
    _version_repository(name = name, pyproject = pyproject, version_file = version_file)

def _version_impl(mctx):
    lost = {}
    for claim in claims(mctx, "version", ["declare"]):
        version_declare(**claim.attributes)
        pyproject = claim.attributes["pyproject"]
        if pyproject and claim.lost_to and claim.lost_to.attributes["pyproject"]:
            lost[claim.attributes["name"]] = [claim.lost_to.attributes["name"], pyproject.workspace_name]
    lost_versions(name = "ml_wheel_lost_versions", lost = lost)
    return mctx.extension_metadata(reproducible = True)

version = module_extension(
    implementation = _version_impl,
    doc = "Version constants for BUILD files, under the schemes of tpu_sync, TensorFlow and JAX. Names that several modules declare are settled as for `pip`.",
    tag_classes = {"declare": _declare},
)
