"""A wheel's .dist-info folder, without building any of its files."""

load("@bazel_skylib//lib:structs.bzl", "structs")
load("//rules/private:macros.bzl", "helper_name")
load("//rules/private/tool:actions.bzl", "run_action")
load(":gpu.bzl", "linked_request")
load(":metadata.bzl", "varying_keys")

visibility("private")

DistInfo = provider(
    doc = "What is known of an `ml_wheel` before anything is compiled.",
    fields = {
        "defines": "dict: the make variables in its name, version, build tag and requirements",
        "folder": "File: the folder, without RECORD",
        "identity": "the result of `checked_identity`",
        "varying_keys": "list of the keys of `[project]` whose values another configuration may change",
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
        request = {key: recipe.request[key] for key in ("metadata", "provided", "siblings", "variant")} | linked_request(recipe.contents.gpu) | {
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
        identity = recipe.identity,
        varying_keys = varying_keys(ctx) + (["dependencies"] if recipe.contents.may_add_requirements else []),
    )
