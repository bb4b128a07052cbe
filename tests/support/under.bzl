"""The files of some targets, under each of several values of a setting."""

def _under(setting, spell = lambda value: value):
    name = setting if "command_line_option" in setting else str(Label(setting))
    each = transition(
        implementation = lambda _, attr: [{name: spell(value)} for value in attr.values],
        inputs = [],
        outputs = [name],
    )
    return rule(
        implementation = lambda ctx: [DefaultInfo(files = depset(ctx.files.srcs))],
        attrs = {"srcs": attr.label_list(cfg = each), "values": attr.string_list()},
    )

under_abis = _under("//rules/settings:abi")
under_cuda = _under("//rules/settings:cuda_version")
under_jax = _under("//rules/settings:jax_version")
under_platforms = _under("//command_line_option:platforms")
under_pythons = _under("//rules/settings:python")
under_torch_abis = _under("//rules/settings:torch_abis", lambda value: value.split(","))
