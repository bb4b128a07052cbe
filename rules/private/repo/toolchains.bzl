"""The `toolchains` module extension, and the Python headers that go with its compilers."""

load("//rules/private/python:platforms.bzl", "CPUS", "OTHER_TARGETS", "PINNED_PYTHONS", "condition", "target_name")
load(":conda.bzl", "conda_files")
load(":pip.bzl", "pip_repository")

visibility("//rules/...")

# For each glibc, the newest symbol versions of libstdc++ that its manylinux policy allows.
_CXX_VERSIONS = {"2_28": ["GLIBCXX_3.4.24", "CXXABI_1.3.11"]}

_TOOLCHAIN = """
platform(
    name = "{cpu}",
    constraint_values = ["@platforms//cpu:{cpu}", "@platforms//os:linux"],
    visibility = ["//visibility:public"],
)

alias(
    name = "compiler_{cpu}",
    actual = select({{
        "{compiles_nothing}": "@manylinux_stand_in_{cpu}//:toolchain",
        "//conditions:default": "@manylinux_gcc_{cpu}//:toolchain",
    }}),
    tags = ["manual"],
    visibility = ["//visibility:public"],
)

toolchain(
    name = "gcc_{cpu}",
    exec_compatible_with = ["@platforms//cpu:x86_64", "@platforms//os:linux"],
    target_compatible_with = ["@platforms//cpu:{cpu}", "@platforms//os:linux"],
    toolchain = ":compiler_{cpu}",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
"""

_HEADERS = """
package(default_visibility = ["//visibility:public"])

alias(name = "headers", actual = select({linux}))

alias(name = "for_other_systems", actual = select({others}, no_match_error = {no_match}), tags = ["manual"])
"""

_NO_HEADERS = ("rules_ml_wheel has no Python headers for this Python and CPU. Point --@rules_ml_wheel//rules/settings:python_headers " +
               "at a C++ library that has them, and for Windows, Python's import library.")

_build_file = repository_rule(
    implementation = lambda rctx: rctx.file("BUILD.bazel", rctx.attr.text),
    attrs = {"text": attr.string()},
)

_stand_in = repository_rule(
    implementation = lambda rctx: rctx.template("BUILD.bazel", Label(":gcc.BUILD.bazel.tpl"), rctx.attr.substitutions),
    doc = "A compiler's targets without its files, for the rules that ask for a C++ toolchain and run none of it.",
    attrs = {"substitutions": attr.string_dict()},
)

# buildifier: disable=unnamed-macro
def manylinux_toolchains(glibc):
    """Declares `@manylinux_toolchains`. Register `@manylinux_toolchains//:all` after this.

    Args:
      glibc: As for `toolchains.manylinux`.
    """
    if glibc.replace(".", "_") not in _CXX_VERSIONS:
        fail("toolchains.manylinux: `glibc` is %r. Choose from: %s." % (glibc, ", ".join(_CXX_VERSIONS)))
    glibc = glibc.replace(".", "_")
    for cpu in CPUS:
        substitutions = {"%CPU%": cpu, "%GLIBC%": glibc}
        _stand_in(name = "manylinux_stand_in_" + cpu, substitutions = substitutions)
        conda_files(
            name = "manylinux_gcc_" + cpu,
            build_file = Label(":gcc.BUILD.bazel.tpl"),
            environment = "gcc_" + cpu,
            gcc_arguments = [cpu + "-conda-linux-gnu"] + _CXX_VERSIONS[glibc],
            substitutions = substitutions,
        )
    compiles_nothing = Label("//rules/private/wheel:compiles_nothing")
    _build_file(name = "manylinux_toolchains", text = "".join([_TOOLCHAIN.format(compiles_nothing = str(compiles_nothing), cpu = cpu) for cpu in CPUS]))

# buildifier: disable=unnamed-macro
def declare_pinned_headers():
    """Declares `@ml_wheel_pinned_headers`, whose targets select by the target's Python, system and CPU, and a client to download them."""
    pip_repository(name = "ml_wheel_rattler", importable = True, pins = Label("//third_party:pins/rattler.json"))
    linux = _pinned_headers([("linux", cpu) for cpu in CPUS])
    _build_file(name = "ml_wheel_pinned_headers", text = _HEADERS.format(
        linux = linux | {"//conditions:default": str(Label("//rules/private/python:unpinned_headers"))},
        no_match = repr(_NO_HEADERS),
        others = _pinned_headers(OTHER_TARGETS),
    ))

def _pinned_headers(targets):
    choices = {}
    for python, pinned in PINNED_PYTHONS.items():
        for system, cpu in [target for target in targets if target in pinned]:
            environment = "python_" + target_name(python, cpu, system)
            conda_files(
                name = "ml_wheel_" + environment,
                build_file = Label(":windows_python.BUILD.bazel.tpl") if system == "windows" else None,
                environment = environment,
                packages = ["python"],
            )
            choices[str(condition(python, cpu, system))] = "@ml_wheel_%s//:headers" % environment
    return choices

def _toolchains_impl(mctx):
    # The root module comes first.
    for tag in [tag for module in mctx.modules for tag in module.tags.manylinux][:1]:
        manylinux_toolchains(tag.glibc)
    return mctx.extension_metadata(reproducible = True)

_manylinux = tag_class(
    doc = """GCC and a sysroot for x86_64 and for aarch64, which run on an x86_64 host.

`@manylinux_toolchains//:x86_64` and `:aarch64` are platforms for them.""",
    attrs = {"glibc": attr.string(doc = "The oldest glibc that the wheels are to run on. Only `2_28` is available.", mandatory = True)},
)

toolchains = module_extension(
    implementation = _toolchains_impl,
    doc = "C++ toolchains for portable wheels. Register `@manylinux_toolchains//:all`. They are downloaded from conda-forge when first used.",
    tag_classes = {"manylinux": _manylinux},
)
