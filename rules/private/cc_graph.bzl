"""The shape of a C++ dependency graph, for the questions that `CcInfo` cannot answer."""

visibility("private")

CcGraphInfo = provider(
    doc = "A configured target and its dependencies. Targets share nodes, so it costs one per target.",
    fields = {"children": "list of CcGraphInfo", "label": "Label", "root": "string: its bin folder"},
)

_EDGES = ["deps", "implementation_deps", "library"]
_FOREVER = range(1 << 30)

def _cc_graph_impl(target, ctx):
    children = []
    for edge in _EDGES:
        deps = getattr(ctx.rule.attr, edge, None) or []
        children += [dep[CcGraphInfo] for dep in (deps if type(deps) == "list" else [deps]) if CcGraphInfo in dep]
    return [CcGraphInfo(children = children, label = target.label, root = ctx.bin_dir.path)]

cc_graph = aspect(implementation = _cc_graph_impl, attr_aspects = _EDGES)

def _walk(top, enter):
    """Breadth first: maps (label, root) to the path of labels that leads there from `top`."""
    paths = {}
    queue = [(child, []) for child in top.children]
    for index in _FOREVER:
        if index == len(queue):
            break
        node, path = queue[index]
        if (node.label, node.root) not in paths:
            path = paths.setdefault((node.label, node.root), path + [node.label])
            if enter(node):
                queue.extend([(child, path) for child in node.children])
    return paths

def direct_owners(top, linker_inputs):
    """The labels of the direct dependencies, looking through those that only forward others."""
    owners = {item.owner: None for item in linker_inputs if item.libraries}
    return {label: None for label, _ in _walk(top, lambda node: node.label not in owners)}

def check_linked_once(label, top, linker_inputs):
    """Fails if a library would be linked from two configurations.

    Args:
      label: The target that links.
      top: Its CcGraphInfo.
      linker_inputs: What it links.
    """
    seen = {}
    for item in linker_inputs:
        for library in item.libraries:
            file = library.pic_static_library or library.static_library or library.resolved_symlink_dynamic_library
            if file and seen.setdefault((item.owner, file.short_path), file) != file:
                paths = _walk(top, lambda _: True)
                fail("\n".join([
                    "%s would link %s twice, because it is reached both through `ml_abi_independent` and around it:" % (label, item.owner),
                ] + [
                    "  " + " -> ".join([str(step) for step in path])
                    for (reached, _), path in paths.items()
                    if reached == item.owner
                ] + ["Depend on it through the `ml_abi_independent` target on every path."]))
