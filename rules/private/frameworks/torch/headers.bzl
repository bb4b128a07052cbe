"""Proves that the torch headers which reach a variant are those of its release."""

load("//rules/private:macros.bzl", "helper_name")
load("//rules/private/cc:graph.bzl", "arrows", "path_to", "walk")
load("//rules/private/tool:actions.bzl", "run_action")

visibility("//rules/...")

_TOP_FOLDERS = ["ATen", "c10", "torch"]

# One of them defines TORCH_VERSION_MINOR.
_VERSION_HEADERS = ("/torch/version.h", "/torch/headeronly/version.h")

def check_torch_headers(ctx, variants):
    """Declares the action that reads them. A copy of the variant's own release does no harm, and only its text tells.

    Args:
      ctx: The context of a rule with `TOOL_ATTRS` and `has_binary`.
      variants: Maps each release to its ExtensionInfo.

    Returns:
      A list of Files for the `_validation` output group.
    """
    own, suspects = {}, []
    for release, variant in variants.items():
        steps = [(step, _versions(step.node.headers)) for step in walk(variant.graphs)]
        own[release] = {file.path.rpartition("/include/")[2]: file for step, versions in steps if versions for file in step.node.headers}
        for step, versions in steps:
            headers = versions or {name: file for file in step.node.headers for name in _include_names(file) if name in own[release]}
            if headers:
                suspects.append(struct(headers = headers, path = arrows([ctx.label] + path_to(step)), release = release))

        # A rule of the project's own may pass headers on where the graph does not go.
        seen = [file for _, versions in steps for file in versions.values()]
        for name, file in _versions(variant.binary.headers.to_list() if variant.binary else []).items():
            if file not in seen:
                suspects.append(struct(headers = {name: file}, path = arrows([ctx.label, file.owner]), release = release))

    # What is left is `@torch` alone.
    if not ctx.attr.has_binary and len(suspects) <= len(variants):
        return []

    names = {name: None for suspect in suspects for name in suspect.headers}
    known = {release: {name: files[name] for name in names if name in files} for release, files in own.items()}
    output = ctx.actions.declare_file(helper_name(ctx.label.name, "headers.checked"))
    run_action(
        ctx,
        "torch_headers",
        request_name = helper_name(ctx.label.name, "headers.request"),
        request = {
            "has_binary": ctx.attr.has_binary,
            "output": output.path,
            "releases": {release: _paths(files) for release, files in known.items()},
            "suspects": [{"headers": _paths(s.headers), "path": s.path, "release": s.release} for s in suspects],
        },
        inputs = [file for files in known.values() + [suspect.headers for suspect in suspects] for file in files.values()],
        outputs = [output],
        progress_message = "Checking the torch headers of %{label}",
    )
    return [output]

def _versions(files):
    return {file.path: file for file in files if ("/" + file.path).endswith(_VERSION_HEADERS)}

def _include_names(file):
    parts = file.short_path.split("/")
    return ["/".join(parts[index:]) for index, part in enumerate(parts) if part in _TOP_FOLDERS]

def _paths(files):
    return {name: file.path for name, file in files.items()}
