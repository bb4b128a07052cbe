"""Decides which files a wheel holds, and at which paths."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@rules_python//python:defs.bzl", "PyInfo")
load(":abi_extension.bzl", "relative_path")
load(":collect.bzl", "CollectedInfo", "collect", "is_library_name")
load(":names.bzl", "is_relative_path", "matches", "normalize_name", "repository_path")
load(":providers.bzl", "native_file")

visibility("private")

_DATA_SCHEMES = ["data", "headers", "platlib", "purelib", "scripts"]

# A package's folders, or a module's files. `.*` would take in an sdist's .egg-info folder.
_PACKAGE_ENDINGS = ["/*", ".libs/*", ".py", ".pyi", ".so", ".abi3.so", ".cpython-*.so"]

PLACEMENT_ATTRS = {
    "add_path_prefix": attr.string(doc = "Text to put before each path, after `strip_path_prefixes`."),
    "data_files": attr.label_keyed_string_dict(
        doc = "Maps targets to paths in the .data folder, such as `scripts/tool`. A path that ends in / is a folder.",
        allow_files = True,
        aspects = [collect],
    ),
    "deps": attr.label_list(
        doc = """What to ship: these targets' files, sources and runfiles, and the libraries that they link to.

Only files from the repositories of these targets are taken, so `@pypi//numpy` is not bundled.""",
        allow_files = True,
        aspects = [collect],
    ),
    "distribution": attr.string(doc = "The project's name.", mandatory = True),
    "exclude": attr.string_list(doc = "Globs for paths in the wheel to leave out. `*` also matches `/`."),
    "packages": attr.string_list(doc = "If set, ship just these Python packages and modules, from whichever repository."),
    "strip_path_prefixes": attr.string_list(doc = "Folders to remove from the start of paths. The first that matches is used."),
}

def place(ctx):
    """Lays out the wheel.

    Args:
      ctx: The context of a rule with `PLACEMENT_ATTRS`.

    Returns:
      A struct of `entries` and `include`. Each entry is a struct of the `file`, its `source` path,
      its `member` path in the wheel, and `native`, a `native_file` or None. `include` has the globs
      that files within folders must match.
    """
    targets = ctx.attr.deps + ctx.attr.data_files.keys()
    collected = [target[CollectedInfo] for target in targets if CollectedInfo in target]
    natives = {native.file: native for native in depset(transitive = [info.natives for info in collected]).to_list()}
    files = depset(transitive = [files for dep in ctx.attr.deps for files in _files_of(dep)]).to_list()
    links = [file for file in files if _is_link(file)]
    for target in ctx.attr.data_files:
        links += [file for file in target[DefaultInfo].default_runfiles.files.to_list() if _is_link(file)]

    rules = _path_rules(ctx, files)
    entries = []
    for file in files:
        if not _is_link(file) and (rules.packages or _repository(file) in rules.repositories):
            entries += [_entry(file, source, member, natives) for source, member in _members(rules, file)]
    if ctx.attr.deps and not entries:
        fail("`deps` gives no file to ship. Check `packages` (%s) and `exclude` (%s), which apply to paths after `strip_path_prefixes`." % (ctx.attr.packages, ctx.attr.exclude))
    entries += _data_entries(ctx, natives)
    entries += _linked_entries(ctx, rules, entries, links, collected)
    _check(entries)
    return struct(entries = entries, include = rules.include)

def _files_of(dep):
    files = [dep[DefaultInfo].files, dep[DefaultInfo].default_runfiles.files]
    if PyInfo in dep:
        files += [dep[PyInfo].transitive_sources, getattr(dep[PyInfo], "transitive_pyi_files", depset())]
    return files

def _repository(file):
    return file.owner.workspace_name

def _is_link(file):
    """Whether it is one of the symlinks through which Bazel's binaries find shared libraries."""
    return repository_path(file).startswith("_solib_")

def _path_rules(ctx, files):
    packages = [package.replace(".", "/") for package in ctx.attr.packages]
    rules = dict(
        add = ctx.attr.add_path_prefix,
        exclude = ctx.attr.exclude,
        include = [package + end for package in packages for end in _PACKAGE_ENDINGS] or ["*"],
        packages = packages,
        repositories = {dep.label.workspace_name: None for dep in ctx.attr.deps + ctx.attr.data_files.keys()},
        strip = [prefix.strip("/") for prefix in ctx.attr.strip_path_prefixes],
    )

    # An __init__.py in site-packages itself is never meant: the folder is the package.
    for file in [] if rules["add"] else files:
        if file.basename == "__init__.py" and _repository(file) in rules["repositories"]:
            if _member(struct(**rules), repository_path(file)) == "__init__.py" and not matches("__init__.py", rules["exclude"]):
                return struct(**(rules | {"add": normalize_name(ctx.attr.distribution) + "/"}))
    return struct(**rules)

def _member(rules, source):
    """Prefixes match whole folder names, so `foo` does not take `foobar/`."""
    for prefix in rules.strip:
        if not prefix or source == prefix or source.startswith(prefix + "/"):
            return (rules.add + source[len(prefix):].lstrip("/")).rstrip("/")
    return rules.add + source

def _members(rules, file):
    """The source and member paths of a file, or of each part of a folder that is placed apart."""
    source = repository_path(file)
    if file.is_directory:
        inner = [prefix for prefix in rules.strip if prefix.startswith(source + "/")]
        return [(folder, _member(rules, folder)) for folder in [source] + inner]
    member = _member(rules, source)
    is_wanted = (not rules.packages or matches(member, rules.include)) and not matches(member, rules.exclude)
    return [(source, member)] if is_wanted else []

def _entry(file, source, member, natives):
    native = natives.get(file)
    if not native and ".so" in file.basename and not file.is_directory and is_library_name(file.basename):
        # Python imports only a name that ends in .so. When in doubt, the narrower tag is the safe one.
        native = native_file(file, kind = "extension" if file.extension == "so" else "library")
    return struct(file = file, member = member, native = native, source = source)

def _data_entries(ctx, natives):
    entries = []
    for target, path in ctx.attr.data_files.items():
        files = target[DefaultInfo].files.to_list()
        if path.partition("/")[0] not in _DATA_SCHEMES or "/" not in path:
            fail("`data_files` maps %s to %r. Start the path with one of: %s/." % (target.label, path, "/, ".join(_DATA_SCHEMES)))
        if len(files) != 1 and not path.endswith("/"):
            fail("`data_files` maps the %d files of %s to %r. End it in / to name a folder." % (len(files), target.label, path))
        for file in files:
            member = ".data/" + path + (file.basename if path.endswith("/") else "")
            entries.append(_entry(file, repository_path(file), member, natives))
    return entries

def _linked_entries(ctx, rules, entries, links, collected):
    """The libraries that shipped files link to, under the names that they were linked by."""
    originals = {
        library.dynamic_library: library.resolved_symlink_dynamic_library
        for item in (depset(transitive = [info.linker_inputs for info in collected]).to_list() if links else [])
        for library in item.libraries
        if library.resolved_symlink_dynamic_library
    }
    natives = [entry for entry in entries if entry.native]
    not_needed = {paths.basename(entry.member): None for entry in natives}
    for edits in [ctx.attr] + [entry.native for entry in natives]:
        not_needed.update(dict(edits.replace_needed), **{name: None for name in edits.remove_needed})
    top_folders = {entry.member.partition("/")[0]: None for entry in entries if "/" in entry.member}

    linked = {}
    for link in links:
        file = originals.get(link, link)
        if link.basename in not_needed or _repository(file) not in rules.repositories:
            continue
        folder = file.owner.package if _is_link(file) else paths.dirname(repository_path(file))
        member = _member(rules, paths.join(folder, link.basename))
        if member.partition("/")[0] not in top_folders:
            # Its own path, say third_party/, would become a stray folder in site-packages.
            member = "%s.libs/%s" % (normalize_name(ctx.attr.distribution), link.basename)
        if not matches(member, rules.exclude):
            linked[file] = struct(file = file, member = member, native = native_file(file, kind = "library"), source = repository_path(file))
    return linked.values()

def _check(entries):
    by_member = {}
    for entry in entries:
        if entry.file.is_directory:
            continue
        if not is_relative_path(entry.member):
            fail("%s would be stored as %r. Check `strip_path_prefixes`, `add_path_prefix` and `data_files`." % (entry.file.short_path, entry.member))
        other = by_member.setdefault(entry.member, entry).file
        if other == entry.file:
            continue
        if other.short_path != entry.file.short_path:
            fail("Two files for %s: %s (of %s) and %s (of %s). Change `strip_path_prefixes`, or leave one out of `deps`." % (
                entry.member,
                other.short_path,
                other.owner,
                entry.file.short_path,
                entry.file.owner,
            ))

        # Generated data is usually the same in every configuration, and assembly compares it.
        if entry.native:
            fail("Two files for %s: %s is built for several ABIs. Put {abi} in its `soname`, or depend on it through `ml_abi_independent`." % (entry.member, other.owner))

    members = {entry.file: entry.member for entry in entries if entry.native}
    for entry in entries:
        for library in entry.native.preloads if entry.native else []:
            expected = paths.normalize(paths.join(paths.dirname(entry.member), relative_path(library.short_path, entry.file.short_path)))
            if members.get(library) != expected:
                fail("The loader of %s looks for its `preload` library %s at %s, and the wheel has it %s. Keep the two under one prefix, and in `packages`." % (
                    entry.file.owner,
                    library.owner,
                    expected,
                    "at " + members[library] if library in members else "nowhere",
                ))
