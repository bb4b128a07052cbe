"""Moves files within a wheel. tools/mlwheel/frontends/actions/placement.py does the same within generated folders."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("//rules/private:names.bzl", "is_relative_path", "matches", "relative_path")

visibility("private")

RENAME_ATTRS = {
    "renames": attr.string_dict(
        doc = """Maps a glob for paths in the wheel, or a folder that ends in /, to a new path. A new path that ends in / is a folder.

The first key that matches a file moves it, and a key that moves no file is an error. Other attributes take the new paths.""",
    ),
}

def renamer(ctx):
    """Checks `renames`.

    Args:
      ctx: The context of a rule with `RENAME_ATTRS`.

    Returns:
      A struct for `renamed`, which takes each key that it uses out of the dict `unused`.
    """
    for old, new in ctx.attr.renames.items():
        if new != "/" and not is_relative_path(new.removesuffix("/")) or "*" in new:
            fail("`renames` maps %r to %r. Use a plain path in the wheel, or / for its top." % (old, new))
        if old.endswith("/") and not new.endswith("/"):
            fail("`renames` maps the folder %r to %r. End that in / too." % (old, new))
    return struct(pairs = ctx.attr.renames.items(), unused = dict(ctx.attr.renames))

def renamed(renames, member):
    """A file's new path. `renames` is the result of `renamer`."""
    moves = [(old, new) for old, new in renames.pairs if (member.startswith(old) if old.endswith("/") else matches(member, [old]))]
    for old, new in moves[:1]:
        renames.unused.pop(old, None)
        rest = member[len(old):] if old.endswith("/") else paths.basename(member)
        return (new + rest).lstrip("/") if new.endswith("/") else new
    return member

def check_loaders(entries):
    """Fails unless each loader module finds its files where it looks for them.

    Args:
      entries: The wheel's, from `place`.
    """
    members = {entry.file: entry.member for entry in entries}
    for entry in [entry for entry in entries if entry.native]:
        for loader in [file for file in entry.native.loaders if file in members]:
            expected = paths.join(paths.dirname(members[loader]), entry.file.basename)
            if entry.member != expected:
                fail("%s looks for %s, and the wheel has it at %s. Let `renames` move both to one folder." % (members[loader], expected, entry.member))
        for library in entry.native.preloads:
            expected = paths.normalize(paths.join(paths.dirname(entry.member), relative_path(library.short_path, entry.file.short_path)))
            if members.get(library) != expected:
                fail("The loader module of %s looks for its `preload` library %s at %s, and the wheel has it %s. Keep the two under one prefix, and in `packages`." % (
                    entry.file.owner,
                    library.owner,
                    expected,
                    "at " + members[library] if library in members else "nowhere",
                ))
