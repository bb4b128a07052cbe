"""Keeps one copy of a static library that is also inside a shared library of the same link."""

load("//rules/private:macros.bzl", "helper_name")
load("//rules/private/tool:actions.bzl", "run_action")
load(":graph.bzl", "CcGraphInfo", "arrows", "cc_graph", "path_to", "walk")
load(":libraries.bzl", "archive_of", "archives_request")
load(":transitions.bzl", "default_visibility")

visibility("//rules/...")

SHARING_ATTRS = {
    "private_copies": attr.label_list(
        doc = "Libraries whose variables may exist both here and in a shared library that this links to. It covers their dependencies too.",
        aspects = [cc_graph],
        cfg = default_visibility,
    ),
}

def find_holders(graphs, libraries):
    """The steps of `walk` that lead to the linked shared libraries whose contents the graph shows."""
    names = {file.basename: None for file in libraries}
    return [step for step in walk(graphs) if step.node.shared_library and step.node.shared_library.basename in names]

def archives_in(linker_inputs):
    """Maps each library's label to its archives."""
    archives = {}
    for item in linker_inputs:
        for file in [archive_of(library) for library in item.libraries if archive_of(library)]:
            archives.setdefault(item.owner, []).append(file)
    return archives

def check_copies(ctx, file, graphs, linker_inputs, holders):
    """Declares the action that finds variables which a process would have twice.

    Only the linked files show which parts of an archive the linker took.

    Args:
      ctx: The context of a rule with `SHARING_ATTRS` and `TOOL_ATTRS`.
      file: What it has linked.
      graphs: The CcGraphInfos of its dependencies.
      linker_inputs: What went into `file`.
      holders: The result of `find_holders`.

    Returns:
      A list of Files for the `_validation` output group.
    """
    if not holders:
        return []
    accepted = _accepted(ctx)
    binaries = [_binary(ctx.label, file, [], graphs, linker_inputs)] + [
        _binary(step.node.label, step.node.shared_library, path_to(step), step.node.children, step.node.linker_inputs.to_list())
        for step in holders
    ]
    own_repositories = {binary.label.workspace_name: None for binary in binaries}
    users = {}
    for binary in binaries:
        for label in binary.steps:
            users.setdefault(label, []).append(binary)

    own_archives = [f for label, files in binaries[0].archives.items() if label.workspace_name in own_repositories for f in files]
    inputs, libraries = [binary.file for binary in binaries] + own_archives, []
    for label, found in users.items():
        is_own, node = label.workspace_name in own_repositories, found[-1].steps[label].node
        holding = [binary for binary in found if label in binary.archives]

        # The headers of a shared library are seen by what links to it.
        if is_own and node.headers and found[0] != binaries[0]:
            found = binaries[:1] + found
        if label in accepted or len(found) < 2:
            continue
        archives = holding[0].archives[label] if len(holding) > 1 else []
        headers = node.headers if is_own else []
        inputs += archives + headers
        libraries.append({
            "archives": [f.path for f in archives],
            "headers": [f.path for f in headers],
            "is_own": is_own,
            "label": arrows((found[-1].way + path_to(found[-1].steps[label]))[-1:]),
            "users": [_user(ctx, binary, label) for binary in found],
        })

    output = ctx.actions.declare_file(helper_name(ctx.label.name, "copies.checked"))
    run_action(
        ctx,
        "copies",
        request_name = helper_name(ctx.label.name, "copies.request"),
        request = {"archives": [f.path for f in own_archives], "libraries": libraries, "linked": file.path, "output": output.path},
        inputs = inputs,
        outputs = [output],
        progress_message = "Checking what %{label} shares with its libraries",
    )
    return [output]

def check_dll_copies(ctx, linker_inputs, holders, entry_point):
    """Declares the action that finds code which the linker would take from an archive, although a DLL offers it.

    Args:
      ctx: The context of a rule with `SHARING_ATTRS` and `TOOL_ATTRS`.
      linker_inputs: What it links.
      holders: The result of `find_holders`.
      entry_point: An extension's, or "".

    Returns:
      A list of Files for the `_validation` output group.
    """
    accepted = _accepted(ctx)
    held = archives_in([item for step in holders for item in step.node.linker_inputs.to_list()])
    shared = [file for owner, files in archives_in(linker_inputs).items() if owner in held and owner not in accepted for file in files]
    if not shared:
        return []
    archives, dlls = archives_request(linker_inputs), [step.node.shared_library for step in holders]
    output = ctx.actions.declare_file(helper_name(ctx.label.name, "copies.checked"))
    run_action(
        ctx,
        "dll_copies",
        request_name = helper_name(ctx.label.name, "copies.request"),
        request = {
            "archives": archives.fields,
            "dlls": [file.path for file in dlls],
            "entry_point": entry_point,
            "output": output.path,
            "shared": [file.path for file in shared],
        },
        inputs = archives.files + dlls,
        outputs = [output],
        progress_message = "Checking what %{label} shares with its libraries",
    )
    return [output]

def _accepted(ctx):
    return {step.node.label: None for step in walk([dep[CcGraphInfo] for dep in ctx.attr.private_copies if CcGraphInfo in dep])}

def _binary(label, file, way, graphs, linker_inputs):
    steps = {step.node.label: step for step in walk(graphs, lambda node: not node.shared_library) if not step.node.shared_library}
    return struct(archives = archives_in(linker_inputs), file = file, label = label, steps = steps, way = way)

def _user(ctx, binary, label):
    below = path_to(binary.steps[label]) if label in binary.steps else []
    return {
        "file": binary.file.path,
        # It was meant to be in there, even if the linker has dropped it for want of an export.
        "is_listed": bool(binary.way) and len(below) == 1,
        "label": arrows([binary.label]),
        "path": arrows([ctx.label] + binary.way + below),
    }
