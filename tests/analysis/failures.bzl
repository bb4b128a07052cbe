"""Tests that a target fails during analysis, with a given message."""

load("@bazel_skylib//lib:unittest.bzl", "analysistest", "asserts")

def _fails_impl(ctx):
    env = analysistest.begin(ctx)
    for text in ctx.attr.messages:
        asserts.expect_failure(env, text)
    return analysistest.end(env)

def _test_rule(settings = {}):
    return analysistest.make(
        _fails_impl,
        attrs = {"messages": attr.string_list(mandatory = True)},
        config_settings = settings,
        expect_failure = True,
    )

_TORCH_ABIS = str(Label("//rules/settings:torch_abis"))

fails_test = _test_rule()
fails_under = _test_rule
fails_for_freebsd_test = _test_rule({"//command_line_option:platforms": str(Label(":freebsd"))})
fails_with_no_release_test = _test_rule({_TORCH_ABIS: []})
fails_with_unknown_release_test = _test_rule({_TORCH_ABIS: ["2.13.0", "2.99.0"]})

def fails(name, rule, messages, attributes = {}, test = fails_test):
    """Declares a target of `rule`, and a test that analysing it fails with all of `messages`."""
    rule(name = name, tags = ["manual"], **attributes)
    test(name = name + "_test", size = "small", messages = messages, target_under_test = name)
