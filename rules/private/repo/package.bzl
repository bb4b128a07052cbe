"""Declares one release of a pip package: a repository for each Python and CPU, and their hub."""

load("//rules/private/platforms:platforms.bzl", "CPUS", "PYTHONS", "condition")
load(":hub.bzl", "aliases")
load(":pins.bzl", "is_pure", "is_sdist", "pin_command", "pin_key", "read_pins", "suits")
load(":pip.bzl", "local_source", "pip_repository")

visibility("private")

_ALWAYS = "//conditions:default"

def declare_package(mctx, *, name, distribution, version, pins, path = "", path_env = "", **contents):
    """Declares the repositories.

    Args:
      mctx: The module context.
      name: The hub's name.
      distribution: The package's name on the index.
      version: Its release.
      pins: The pin file's label, or None.
      path: A local folder to use instead of a download.
      path_env: A variable that may name such a folder.
      **contents: Attributes for `pip_repository`.
    """
    key = pin_key(distribution, version)
    files = {file: digest for file, digest in read_pins(mctx, pins).get(key, {}).items() if not is_sdist(file)}
    downloads = {}
    if files and all([is_pure(file) for file in files]):
        downloads[_ALWAYS] = name + "_any"
        pip_repository(name = downloads[_ALWAYS], pins = json.encode({key: files}), **contents)
    else:
        for python, cpu in [(python, cpu) for python in PYTHONS for cpu in CPUS]:
            # Each repository holds only its own pins, so that pinning more fetches nothing again.
            if_suited = {file: digest for file, digest in files.items() if suits(file, python, cpu)}
            if if_suited:
                repository = "%s_%s_%s" % (name, python, cpu)
                downloads[str(condition(python, cpu))] = repository
                pip_repository(name = repository, pins = json.encode({key: if_suited}), python = python, cpu = cpu, **contents)

    pip_repository(name = name + "_local", path = path, path_env = path_env, **contents)
    _package_hub(
        name = name,
        downloads = downloads,
        hub_name = name,
        no_match = "%s has no pin for the target's Python and CPU. Run: %s [--python 3.X --cpu CPU]" % (key, pin_command(pins, key)),
        path = path,
        path_env = path_env,
        version = version,
    )

def _package_hub_impl(rctx):
    attr = rctx.attr
    is_local = local_source(rctx, attr.path, attr.path_env)
    repositories = {_ALWAYS: attr.hub_name + "_local"} if is_local else attr.downloads
    rctx.file("BUILD.bazel", aliases(attr.hub_name, repositories, attr.no_match))
    rctx.file("version.bzl", "VERSION = %r\n" % attr.version)

_package_hub = repository_rule(
    implementation = _package_hub_impl,
    attrs = {
        "downloads": attr.string_dict(),
        "hub_name": attr.string(),
        "no_match": attr.string(),
        "path": attr.string(),
        "path_env": attr.string(),
        "version": attr.string(),
    },
)
