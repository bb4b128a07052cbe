"""A rule that names its files' places in a table, by the attributes of rules_pywrap's."""

def _located_impl(ctx):
    def place(file, folder):
        return "%s/%s/%s/%s" % (ctx.bin_dir.path, ctx.label.package, folder, file.basename) if folder else ""

    copies, table = [], {file.path: "" for file in ctx.files.collected_pywraps}
    for original, path in zip(ctx.files.deps, ctx.attr.modules):
        folder, _, name = path.rpartition("/")
        copies.append(ctx.actions.declare_file("flat/" + name))
        ctx.actions.symlink(output = copies[-1], target_file = original)
        table[copies[-1].path] = place(copies[-1], folder)
    for file, folder in zip(ctx.files.common_binaries, ctx.attr.common_binaries.values()):
        table[file.path] = place(file, folder)
    ctx.actions.write(ctx.outputs.wheel_locations_json, json.encode(table))
    return [DefaultInfo(files = depset(copies))]

located = rule(
    implementation = _located_impl,
    attrs = {
        "collected_pywraps": attr.label(allow_files = True),
        "common_binaries": attr.label_keyed_string_dict(),
        "deps": attr.label_list(),
        "modules": attr.string_list(doc = "For each of `deps`, its path. One without a folder is only for tests."),
        "wheel_locations_json": attr.output(),
    },
)
