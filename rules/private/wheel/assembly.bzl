"""The last stage of `ml_wheel`, which a matrix runs in its own way: assembling the wheel, and auditing it."""

load("@bazel_skylib//lib:structs.bzl", "structs")
load("//rules/private:macros.bzl", "helper_name")
load("//rules/private:names.bzl", "path_on_disk")
load("//rules/private/tool:actions.bzl", "run_action")
load(":audit.bzl", "audit")
load(":debug_symbols.bzl", "debug_symbols")
load(":identity.bzl", "declare_wheel")

visibility("private")

RecipeInfo = provider(
    doc = "All that analysis has decided about a wheel.",
    fields = {
        "audit_settings": "the result of `audit_settings`",
        "base": "File: py_wheel's output",
        "base_metadata": "a value that is equal if two such outputs have the same .dist-info",
        "contents": "ContentsInfo",
        "identity": "the result of `checked_identity`",
        "inputs": "list of the Files that `request` names",
        "label": "Label of the `ml_wheel`",
        "request": "dict: the metadata, the stamps and the wheel variant",
    },
)

def assemble(ctx, name, recipe, *, packed, base_of):
    """Declares the actions.

    Args:
      ctx: The context of a rule with `TOOL_ATTRS`.
      name: The start of the by-products' names.
      recipe: A RecipeInfo.
      packed: The results of `pack` for its files.
      base_of: The RecipeInfo whose py_wheel output to start from: its own, or that of another wheel of a matrix.

    Returns:
      The result of `audit`.
    """
    contents, in_base = recipe.contents, base_of.contents.for_py_wheel
    loose = {source: file for source, file in contents.for_py_wheel.items() if in_base.get(source) != file}
    wheel = declare_wheel(ctx, recipe.identity)
    run_action(
        ctx,
        "assemble",
        request_name = helper_name(name, "assemble.request"),
        request = contents.request | recipe.request | {
            "base": base_of.base.path,
            "foreign": [source for source in in_base if source not in contents.for_py_wheel],
            "identity": structs.to_dict(recipe.identity),
            "loose": {source: path_on_disk(file, source) for source, file in loose.items()},
            "output": wheel.path,
            "packed": [
                {"blob": one.blob.path, "facts": one.facts.path, "member": one.job.entry.member, "source": one.job.entry.file.path}
                for one in packed
            ],
        },
        inputs = [base_of.base] + loose.values() + contents.inputs + recipe.inputs + [file for one in packed for file in (one.blob, one.facts)],
        outputs = [wheel],
        progress_message = "Assembling " + wheel.basename,
    )
    known = [
        {
            "entry_point": "".join(one.job.request["exports"][:1]),
            "facts": one.facts.path,
            "member": one.job.entry.member,
            "source": one.job.entry.file.path,
            "stable_abi": one.job.entry.native.stable_abi if one.job.entry.native else "",
            "symbols": one.job.symbols and one.job.symbols.path,
        }
        for one in packed
    ]
    return audit(
        ctx,
        name,
        wheel,
        recipe.identity,
        debug_symbols = debug_symbols(ctx, name, contents),
        inputs = contents.inputs + [file for one in packed for file in (one.facts, one.job.symbols) if file],
        origin = (recipe.label, recipe.base),
        request = contents.audit_request | {"packed": known},
        settings = recipe.audit_settings,
    )
