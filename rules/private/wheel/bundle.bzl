"""The libraries that `bundle = True` may choose from. Which ones are needed shows only in an action."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain")
load("//rules/private:names.bzl", "is_library_name")
load("//rules/private/cc:libraries.bzl", "archive_of")
load(":collect.bzl", "CollectedInfo", "collect")

visibility("private")

BUNDLE_ATTRS = {
    "bundle": attr.bool(
        doc = """Whether to ship each needed library that neither the platform nor a required package provides.

It goes into `NAME.libs`, under a name with a hash, or on macOS into `.dylibs`, and is listed in an SBOM.""",
    ),
    "bundle_from": attr.label_list(
        doc = "More libraries that `bundle` may take if they are needed, as files or C++ targets.",
        allow_files = True,
        aspects = [collect],
    ),
}

def bundle_request(ctx, deps = []):
    """Lists the candidates.

    Args:
      ctx: The context of a rule with `BUNDLE_ATTRS`, `provided`, and an optional C++ toolchain.
      deps: More targets, under the aspect `collect`, whose linked libraries are candidates.

    Returns:
      None without `bundle`. Else a struct of the request's `fields`, the Files that they name as
      `inputs`, and those among them that were `built`.
    """
    if not ctx.attr.bundle:
        if ctx.attr.bundle_from:
            fail("`bundle_from` has no effect without `bundle = True`.")
        return None
    collected = [target[CollectedInfo] for target in deps + ctx.attr.bundle_from if CollectedInfo in target]
    licenses = dict(depset(transitive = [info.license_names for info in collected]).to_list())
    in_runfiles = {file: None for target in deps for file in target[DefaultInfo].default_runfiles.files.to_list()}
    owners, built = {}, []
    for item in depset(transitive = [info.linker_inputs for info in collected]).to_list():
        for library in item.libraries:
            # NEEDED has the name of Bazel's symlink, unless the library has a SONAME.
            file = library.dynamic_library
            if file and file not in owners and (file in in_runfiles or not archive_of(library)):
                owners[file] = item.owner
                if not (library.resolved_symlink_dynamic_library or file).is_source:
                    built.append(file)
    for target in ctx.attr.bundle_from:
        for file in target[DefaultInfo].files.to_list():
            if file.is_directory:
                fail("`bundle_from` has the folder %s. List its libraries as files." % file.short_path)
            owners.setdefault(file, target.label)
            if not file.is_source:
                built.append(file)

    toolchain = find_cc_toolchain(ctx, mandatory = False)
    runtime = [file for file in toolchain.all_files.to_list() if is_library_name(file.basename)] if toolchain else []
    return struct(
        built = built,
        fields = {
            "graph": [{"label": _spelt(owner), "license_names": licenses.get(owner, []), "path": file.path} for file, owner in owners.items()],
            "provided": ctx.attr.provided,
            "toolchain": [{"label": _spelt(file.owner), "path": file.path} for file in runtime],
        },
        inputs = owners.keys() + runtime,
    )

def _spelt(label):
    """With the last part of the repository's name, which is the same in every Bazel and set-up."""
    repository = label.workspace_name.replace("~", "+").rstrip("+").rpartition("+")[2]
    return "%s//%s:%s" % (repository and "@" + repository, label.package, label.name)
