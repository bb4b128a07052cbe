"""The files of some targets, under each of several ABIs."""

_ABI = str(Label("//rules/settings:abi"))

_each_abi = transition(
    implementation = lambda _, attr: [{_ABI: abi} for abi in attr.abis],
    inputs = [],
    outputs = [_ABI],
)

abi_files = rule(
    implementation = lambda ctx: [DefaultInfo(files = depset(ctx.files.srcs))],
    attrs = {"abis": attr.string_list(), "srcs": attr.label_list(cfg = _each_abi)},
)
