"""A wheel's .dist-info folder, without building any of its files."""

load("@bazel_skylib//lib:structs.bzl", "structs")
load("//rules/private:macros.bzl", "helper_name")
load("//rules/private/tool:actions.bzl", "run_action")
load(":cuda.bzl", "linked_request")

visibility("private")

DistInfo = provider(
    doc = "What is known of an `ml_wheel` before anything is compiled.",
    fields = {
        "defines": "dict: the make variables in its name, version, build tag and requirements",
        "folder": "File: the folder, without RECORD",
        "has_derived_requirements": "bool: whether its requirements follow from the torch or CUDA that it is built for",
        "identity": "the result of `checked_identity`",
    },
)

def dist_info(ctx, recipe):
    """Declares the action.

    Args:
      ctx: The context of an `ml_wheel`.
      recipe: Its RecipeInfo.

    Returns:
      A DistInfo.
    """
    folder = ctx.actions.declare_directory(helper_name(ctx.label.name, "dist-info"))
    run_action(
        ctx,
        "dist_info",
        request_name = helper_name(ctx.label.name, "dist_info.request"),
        request = {key: recipe.request[key] for key in ("metadata", "provided", "siblings", "variant")} | linked_request(recipe.contents.cuda) | {
            "base": ctx.file.empty_base.path,
            "identity": structs.to_dict(recipe.identity),
            "output": folder.path,
        },
        inputs = [ctx.file.empty_base] + recipe.inputs,
        outputs = [folder],
        progress_message = "Writing the metadata of %{label}",
    )
    texts = repr([ctx.attr.build_tag, ctx.attr.distribution, ctx.attr.extra_requires, ctx.attr.requires, ctx.attr.version])
    return DistInfo(
        defines = {name: value for name, value in ctx.var.items() if "$(%s)" % name in texts},
        folder = folder,
        has_derived_requirements = bool(recipe.contents.cuda) or any([native.requirement for native in recipe.contents.natives]) or "$(" in repr([ctx.attr.requires, ctx.attr.extra_requires]),
        identity = recipe.identity,
    )
