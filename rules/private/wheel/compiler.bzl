"""Keeps our compiler out of the targets that do not run it.

Bazel fetches a toolchain for each target whose rule names its type, as `py_binary` and `py_test` do.
Under the setting `no_compiler`, `@manylinux_toolchains` resolves to a stand-in that has no files.
"""

visibility("//rules/...")

NO_COMPILER = str(Label(":no_compiler"))

without_compiler = transition(implementation = lambda _settings, _attr: {NO_COMPILER: True}, inputs = [], outputs = [NO_COMPILER])

with_compiler = rule(
    implementation = lambda ctx: [DefaultInfo(files = ctx.attr.src[DefaultInfo].files)],
    doc = "A user's file for py_wheel. A program that makes it may have to be compiled.",
    attrs = {"src": attr.label(allow_files = True)},
    cfg = transition(implementation = lambda _settings, _attr: {NO_COMPILER: False}, inputs = [], outputs = [NO_COMPILER]),
)
