"""Tests of the actions that lead to a target's output."""

load("@bazel_skylib//lib:unittest.bzl", "analysistest", "asserts")
load("//rules:defs.bzl", "ml_wheel")

_ActionsInfo = provider(doc = "The actions of a target and of all below it.", fields = ["actions"])

def _actions_impl(target, ctx):
    below = []
    for name in dir(ctx.rule.attr):
        value = getattr(ctx.rule.attr, name)
        for dep in value if type(value) == "list" else [value]:
            if type(dep) == "Target" and _ActionsInfo in dep:
                below.append(dep[_ActionsInfo].actions)
    return [_ActionsInfo(actions = depset([struct(action = action) for action in target.actions], transitive = below))]

_actions = aspect(implementation = _actions_impl, attr_aspects = ["*"])

def _needed_actions(target):
    """Bazel registers many actions that it never runs. These are the ones that the output needs."""
    maker = {output: item.action for item in target[_ActionsInfo].actions.to_list() for output in item.action.outputs.to_list()}
    needed = {}
    queue = target[DefaultInfo].files.to_list()
    for index in range(1 << 30):
        if index == len(queue):
            break
        action = maker.get(queue[index])
        if action and action.outputs.to_list()[0] not in needed:
            needed[action.outputs.to_list()[0]] = action
            queue += [file for file in action.inputs.to_list() if not file.is_source]
    return needed.values()

def _compiles_impl(ctx):
    env = analysistest.begin(ctx)
    actions = _needed_actions(analysistest.target_under_test(env))
    compiles = [action.argv for action in actions if action.mnemonic == "CppCompile"]
    matching = [argv for argv in compiles if argv[argv.index("-c") + 1].endswith("/" + ctx.attr.source)]
    asserts.equals(env, ctx.attr.times, len(matching), "compilations of " + ctx.attr.source)
    for argv in matching:
        for flag in ctx.attr.with_flags:
            asserts.true(env, flag in argv, "%s is missing from %s" % (flag, argv))
        for flag in ctx.attr.without_flags:
            asserts.false(env, flag in argv, "%s is in %s" % (flag, argv))
    for text in ctx.attr.once_each:
        asserts.equals(env, 1, len([argv for argv in matching if text in " ".join(argv)]), "compilations with " + text)
    return analysistest.end(env)

def _compiles_rule(settings = {}):
    return analysistest.make(
        _compiles_impl,
        attrs = {
            "once_each": attr.string_list(doc = "Texts that stand in just one of the command lines each."),
            "source": attr.string(mandatory = True),
            "times": attr.int(mandatory = True),
            "with_flags": attr.string_list(),
            "without_flags": attr.string_list(),
        },
        config_settings = settings,
        extra_target_under_test_aspects = [_actions],
    )

compiles_test = _compiles_rule()
compiles_under_fastbuild_test = _compiles_rule({"//command_line_option:compilation_mode": "fastbuild"})

def _count_impl(ctx):
    env = analysistest.begin(ctx)
    actions = _needed_actions(analysistest.target_under_test(env))
    asserts.equals(env, ctx.attr.times, len([action for action in actions if action.mnemonic == ctx.attr.mnemonic]))
    return analysistest.end(env)

runs_test = analysistest.make(_count_impl, attrs = {"mnemonic": attr.string(), "times": attr.int()}, extra_target_under_test_aspects = [_actions])

def _runs_impl(ctx):
    env = analysistest.begin(ctx)
    target = analysistest.target_under_test(env)
    (action,) = [action for action in _needed_actions(target) if "--input_file_list" in (action.argv or [])]
    names = [file.basename for file in action.inputs.to_list()]
    asserts.true(env, ctx.attr.python_file in names, "py_wheel does not read " + ctx.attr.python_file)
    asserts.false(env, ctx.attr.native_file in names, "py_wheel reads " + ctx.attr.native_file)
    asserts.false(env, action.outputs.to_list()[0].root == target[DefaultInfo].files.to_list()[0].root, "the base wheel is in bazel-bin")
    return analysistest.end(env)

py_wheel_test = analysistest.make(
    _runs_impl,
    attrs = {"native_file": attr.string(), "python_file": attr.string()},
    extra_target_under_test_aspects = [_actions],
)

def _named_impl(ctx):
    env = analysistest.begin(ctx)
    (wheel,) = analysistest.target_under_test(env)[DefaultInfo].files.to_list()
    asserts.true(env, wheel.basename.startswith(ctx.attr.start), wheel.basename)
    asserts.true(env, ctx.attr.middle in wheel.basename, wheel.basename)
    return analysistest.end(env)

def _named_rule(manylinux):
    return analysistest.make(
        _named_impl,
        attrs = {"middle": attr.string(), "start": attr.string()},
        config_settings = {str(Label("//rules/settings:manylinux")): manylinux},
    )

named_test = _named_rule("none")
named_under_manylinux_test = _named_rule("2_28")

def named(name, attributes, test, start, middle):
    """Declares a wheel, and a test of how its file's name starts and what else it holds."""
    ml_wheel(name = name, tags = ["manual"], **attributes)
    test(name = name + "_test", size = "small", middle = middle, start = start, target_under_test = name)
