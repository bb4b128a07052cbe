"""Keeps our compiler out of the targets that do not run it.

Bazel fetches a toolchain for each target whose rule names its type, as `py_binary` and `py_test` do.
Under the setting `base_wheel`, `@manylinux_toolchains` resolves to a stand-in that has no files.
"""

visibility("//rules/...")

_BASE_WHEEL = str(Label(":base_wheel"))

without_compiler = transition(implementation = lambda _settings, _attr: {_BASE_WHEEL: True}, inputs = [], outputs = [_BASE_WHEEL])

with_compiler = rule(
    implementation = lambda ctx: [DefaultInfo(files = ctx.attr.src[DefaultInfo].files)],
    doc = "A user's file for py_wheel. A program that makes it may have to be compiled.",
    attrs = {"src": attr.label(allow_files = True)},
    cfg = transition(implementation = lambda _settings, _attr: {_BASE_WHEEL: False}, inputs = [], outputs = [_BASE_WHEEL]),
)
