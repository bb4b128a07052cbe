"""The attributes that edit native files."""

load("//rules/private:names.bzl", "is_made_of")

visibility(["//rules/...", "//tests/..."])

NEEDED_ATTRS = {
    "add_needed": attr.string_list(doc = "Libraries to add to NEEDED."),
    "remove_needed": attr.string_list(doc = "Libraries to remove from NEEDED. One whose symbol versions are used is refused."),
    "replace_needed": attr.string_dict(doc = "Maps NEEDED entries to their replacements."),
}

RELINK_ATTRS = NEEDED_ATTRS | {
    "layout_files": attr.label_list(doc = "Layouts of your own, as JSON files.", allow_files = [".json", ".JSON"]),
    "layouts": attr.string_list(
        doc = """Sibling pip packages to search: `cuda12`, `cuda13`, `oneapi`, `rocm` or `torch`.

Their folders go to each file that needs one of their libraries or calls `dlopen`.""",
    ),
    "only": attr.string_list(doc = "Globs for the paths in the wheel that the edits apply to. By default, all."),
    "runpaths": attr.string_list(doc = "Folders, relative to site-packages, to add to each file's search path."),
    "search_path_tag": attr.string(
        doc = "`rpath` or `runpath` converts search paths to that kind. By default each keeps its own.",
        values = ["", "rpath", "runpath"],
    ),
    "_layouts": attr.label(default = "//tools/mlwheel:layouts"),
}

def check_needed(attrs):
    """Fails on a NEEDED edit that names no library.

    Args:
      attrs: `ctx.attr` of a rule with `NEEDED_ATTRS`.
    """
    for attribute, names in {
        "add_needed": attrs.add_needed,
        "remove_needed": attrs.remove_needed,
        "replace_needed": attrs.replace_needed.keys() + attrs.replace_needed.values(),
    }.items():
        for name in names:
            if not is_made_of(name.replace("{abi}", "0"), "_.+-/$@"):
                fail("`%s` has %r. Use a library's name, such as libacme.so.1." % (attribute, name))

def layouts_conflict(one, other):
    """Built-in layouts whose names differ only in a final number are majors of one toolkit."""
    return one != other and one.rstrip("0123456789") == other.rstrip("0123456789")

def is_search_folder(folder):
    return folder != "" and not (folder.startswith("/") or ":" in folder or "$" in folder)

def needed_request(edits):
    return {
        "add_needed": edits.add_needed,
        "remove_needed": edits.remove_needed,
        "replace_needed": dict(edits.replace_needed),
    }

def relink_request(ctx, implied_layouts = []):
    """Checks `RELINK_ATTRS`, and puts them in the form that the actions read.

    Args:
      ctx: The rule's context.
      implied_layouts: Built-in layouts that the wheel's contents ask for.

    Returns:
      A dict for a request. The action needs `ctx.files.layout_files` as inputs.
    """
    check_needed(ctx.attr)
    known = sorted([file.basename.removesuffix(".json") for file in ctx.files._layouts])
    for name in ctx.attr.layouts:
        if name not in known:
            fail("`layouts` has %r. Choose from %s, or describe your own in `layout_files`." % (name, ", ".join(known)))
        for other in known:
            if name < other and other in ctx.attr.layouts and layouts_conflict(name, other):
                fail("`layouts` has both %s and %s. They share SONAMEs, so a wheel takes one of them." % (name, other))
    for folder in ctx.attr.runpaths:
        if not is_search_folder(folder):
            fail("`runpaths` has %r. Use a folder relative to site-packages, such as nvidia/cudnn/lib." % folder)
    return needed_request(ctx.attr) | {
        "layouts": depset(ctx.attr.layouts + implied_layouts).to_list() + [file.path for file in ctx.files.layout_files],
        "only": ctx.attr.only,
        "runpaths": ctx.attr.runpaths,
        "search_path_tag": ctx.attr.search_path_tag or None,
    }
