"""Finds torch headers that reach a variant from somewhere other than its own release."""

load("//rules/private:macros.bzl", "helper_name")
load("//rules/private/cc:graph.bzl", "arrows", "path_to", "walk")
load("//rules/private/tool:actions.bzl", "run_action")

visibility("//rules/...")

LIBTORCH = Label(":libtorch")
TORCH = Label(":torch")

_TOP_FOLDERS = ["ATen", "c10", "torch"]

def check_torch_headers(ctx, graphs, torches):
    """Declares the action that compares such headers with those of each release.

    A copy of the variant's own release does no harm, and only the files' text tells which it is.

    Args:
      ctx: The context of a rule with `TOOL_ATTRS`.
      graphs: Maps each release to the CcGraphInfos below its variant.
      torches: Maps each release to the CcGraphInfo of its own torch.

    Returns:
      A list of Files for the `_validation` output group.
    """
    own, suspects = {}, []
    for release, starts in graphs.items():
        steps = walk(starts)
        own_nodes = [step.node for step in walk([torches[release]])]
        own[release] = {file.path.rpartition("/include/")[2]: file for node in own_nodes for file in node.headers}
        own_labels = [node.label for node in own_nodes]
        for step in [step for step in steps if step.node.label not in own_labels]:
            headers = {name: file for file in step.node.headers for name in _include_names(file) if name in own[release]}
            versions = {name: file for name, file in headers.items() if name.endswith("/version.h")}
            if headers:
                suspects.append(struct(headers = versions or headers, path = arrows([ctx.label] + path_to(step)), release = release))
    if not suspects:
        return []

    names = {name: None for suspect in suspects for name in suspect.headers}
    known = {release: {name: files[name] for name in names if name in files} for release, files in own.items()}
    output = ctx.actions.declare_file(helper_name(ctx.label.name, "headers.checked"))
    run_action(
        ctx,
        "torch_headers",
        request_name = helper_name(ctx.label.name, "headers.request"),
        request = {
            "output": output.path,
            "releases": {release: _paths(files) for release, files in known.items()},
            "suspects": [{"headers": _paths(s.headers), "path": s.path, "release": s.release} for s in suspects],
        },
        inputs = [file for files in known.values() + [suspect.headers for suspect in suspects] for file in files.values()],
        outputs = [output],
        progress_message = "Checking the torch headers of %{label}",
    )
    return [output]

def _include_names(file):
    parts = file.short_path.split("/")
    return ["/".join(parts[index:]) for index, part in enumerate(parts) if part in _TOP_FOLDERS]

def _paths(files):
    return {name: file.path for name, file in files.items()}
