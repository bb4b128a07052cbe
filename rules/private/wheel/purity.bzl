"""Declares a wheel's contents so that only those with native code ask for our C++ toolchain.

A rule cannot drop a toolchain once it has seen its dependencies, but a `select` can choose another rule.
"""

load("//rules/private:macros.bzl", "helper_name", "pick")
load(":contents.bzl", "NeedsToolchainInfo", "ml_wheel_contents", "ml_wheel_pure_contents")

visibility("private")

_IS_PORTABLE = Label("//rules/private/python:is_portable")
_NONE = Label("//rules/private/python:none")

_PureInfo = provider(doc = "The hinted contents do not ask for the C++ toolchain.", fields = [])

def _hint_impl(_target, ctx):
    return [_PureInfo() for hint in ctx.rule.attr.aspect_hints if NeedsToolchainInfo not in hint]

_hint = aspect(implementation = _hint_impl)

_purity = rule(
    implementation = lambda ctx: [config_common.FeatureFlagInfo(value = "pure" if _PureInfo in ctx.attr.holder else "unknown")],
    attrs = {"holder": attr.label(aspects = [_hint])},
)

def declare_contents(name, **kwargs):
    """Declares the stage.

    Args:
      name: The wheel's name.
      **kwargs: For `ml_wheel_contents`.

    Returns:
      A dict for a `select` of the target that has the ContentsInfo.
    """
    contents, pure, holder, purity, is_pure = [helper_name(name, role) for role in ("contents", "contents_if_pure", "purity_holder", "purity", "is_pure")]
    common = pick(kwargs, ["tags", "testonly", "visibility"])
    ml_wheel_contents(name = contents, **kwargs)
    ml_wheel_pure_contents(name = pure, **kwargs)

    # A `select` fails on an incompatible target, where the wheel is to be skipped. Bazel passes
    # incompatibility on through every rule but a few, such as this one. Its condition is never used.
    native.config_setting(name = holder, aspect_hints = [pure], values = {"compilation_mode": "opt"}, **common)
    _purity(name = purity, holder = select({_IS_PORTABLE: holder, "//conditions:default": _NONE}), **common)
    native.config_setting(name = is_pure, flag_values = {purity: "pure"}, **common)
    return {is_pure: pure, "//conditions:default": contents}
