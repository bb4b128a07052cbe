"""A tree artifact."""

def _tree_impl(ctx):
    tree = ctx.actions.declare_directory(ctx.label.name)
    ctx.actions.run_shell(
        arguments = [tree.path] + [text for path, file in zip(ctx.attr.paths, ctx.files.srcs) for text in (file.path, path)],
        command = 'out=$1; shift; while [ $# -gt 0 ]; do install -D "$1" "$out/$2"; shift 2; done',
        inputs = ctx.files.srcs,
        outputs = [tree],
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([tree]))]

tree = rule(
    implementation = _tree_impl,
    attrs = {"paths": attr.string_list(), "srcs": attr.label_list(allow_files = True)},
)
