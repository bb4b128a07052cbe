"""The libraries that `bundle = True` may choose from. Which ones are needed shows only in an action."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain")
load("//rules/private:names.bzl", "is_library_name")
load(":collect.bzl", "CollectedInfo", "collect")

visibility("private")

BUNDLE_ATTRS = {
    "bundle": attr.bool(
        doc = """Whether to ship each needed library that neither the platform nor a required package provides.

It goes into `NAME.libs`, under a name with a hash, and is listed in an SBOM.""",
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
    licenses = dict(depset(transitive = [info.licenses for info in collected]).to_list())
    owners, built = {}, []
    for item in depset(transitive = [info.linker_inputs for info in collected]).to_list():
        for library in item.libraries:
            # NEEDED has the name of Bazel's symlink, unless the library has a SONAME.
            file = library.dynamic_library
            if file and file not in owners:
                owners[file] = item.owner
                if not (library.resolved_symlink_dynamic_library or file).is_source:
                    built.append(file)
    for target in ctx.attr.bundle_from:
        for file in _libraries(target[DefaultInfo].files):
            owners.setdefault(file, target.label)
            if not file.is_source:
                built.append(file)

    toolchain = find_cc_toolchain(ctx, mandatory = False)
    runtime = _libraries(toolchain.all_files) if toolchain else []
    return struct(
        built = built,
        fields = {
            "graph": [{"label": _spelt(owner), "licenses": licenses.get(owner, []), "path": file.path} for file, owner in owners.items()],
            "provided": ctx.attr.provided,
            "toolchain": [{"label": _spelt(file.owner), "path": file.path} for file in runtime],
        },
        inputs = owners.keys() + runtime,
    )

def _libraries(files):
    return [file for file in files.to_list() if is_library_name(file.basename)]

def _spelt(label):
    """With the last part of the repository's name, which is the same in every Bazel and set-up."""
    repository = label.workspace_name.replace("~", "+").rstrip("+").rpartition("+")[2]
    return "%s//%s:%s" % (repository and "@" + repository, label.package, label.name)
