"""`ml_abi_independent`."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//rules/private/cc:link.bzl", "data_runfiles")
load(":transitions.bzl", "no_release")

visibility("//rules/...")

def _ml_abi_independent_impl(ctx):
    defaults = [dep[DefaultInfo] for dep in ctx.attr.deps]
    return [
        DefaultInfo(
            files = depset(transitive = [info.files for info in defaults]),
            runfiles = data_runfiles(ctx).merge_all([info.default_runfiles for info in defaults]),
        ),
        cc_common.merge_cc_infos(direct_cc_infos = [dep[CcInfo] for dep in ctx.attr.deps]),
    ]

ml_abi_independent = rule(
    implementation = _ml_abi_independent_impl,
    doc = """Marks C++ libraries that compile once for all framework releases. Depend on it in their place.

They must not use the framework's headers. Where releases differ in `_GLIBCXX_USE_CXX11_ABI`, they
must also keep `std::string` and `std::list` out of their interface.""",
    attrs = {
        "data": attr.label_list(doc = "Other files to build only once, such as generated Python.", allow_files = True, cfg = no_release),
        "deps": attr.label_list(doc = "The libraries.", cfg = no_release, providers = [CcInfo]),
        "python_independent": attr.bool(doc = "Whether they also use nothing of Python, and so compile once for all Pythons of an `ml_wheel_matrix`."),
    },
    provides = [CcInfo],
)
