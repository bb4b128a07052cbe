"""The repository of a pinned GCC and its sysroot."""

load("@rules_cc//cc:defs.bzl", "cc_toolchain")

# This rules_cc has no public name for it.
# buildifier: disable=bzl-visibility
load("@rules_cc//cc/private/toolchain:unix_cc_toolchain_config.bzl", "cc_toolchain_config")

exports_files(["prefix"])

_TRIPLE = "%CPU%-conda-linux-gnu"

filegroup(
    name = "files",
    srcs = glob(
        [
            "env/bin/%s-*" % _TRIPLE,
            "env/lib/*.so*",
            "env/lib/gcc/**",
            "env/libexec/**",
            "env/%s/bin/*" % _TRIPLE,
            "env/%s/include/**" % _TRIPLE,
            "env/%s/lib*/*" % _TRIPLE,
            "env/%s/sysroot/lib*/*" % _TRIPLE,
            "env/%s/sysroot/usr/include/**" % _TRIPLE,
            "env/%s/sysroot/usr/lib*/*" % _TRIPLE,
        ],
        allow_empty = True,
        exclude = ["env/lib/gcc/*/*/plugin/**"],
    ),
)

cc_toolchain_config(
    name = "config",
    abi_libc_version = "%GLIBC%",
    abi_version = "gcc",
    compile_flags = [
        "-fstack-protector",
        "-Wall",
    ],
    compiler = "gcc",
    coverage_compile_flags = ["--coverage"],
    coverage_link_flags = ["--coverage"],
    cpu = "%CPU%",
    cxx_flags = ["-std=c++17"],
    dbg_compile_flags = ["-g"],
    host_system_name = "x86_64-linux-gnu",
    link_flags = [
        "-no-canonical-prefixes",
        "-Wl,--build-id",
        # Drops most of what a file takes from libstdc++_nonshared.a.
        "-Wl,--gc-sections",
        "-Wl,-z,relro,-z,now",
    ],
    link_libs = [
        "-Wl,--push-state,--as-needed",
        "-lstdc++",
        "-lm",
        # Newer systems have these in libc, so projects no longer name them.
        "-ldl",
        "-lpthread",
        "-lrt",
        "-lutil",
        "-Wl,--pop-state",
    ],
    opt_compile_flags = [
        "-O2",
        "-DNDEBUG",
        "-ffunction-sections",
        "-fdata-sections",
    ],
    target_libc = "rules_ml_wheel_glibc_%GLIBC%",
    target_system_name = _TRIPLE,
    tool_paths = {
        tool: "env/bin/%s-%s" % (_TRIPLE, tool)
        for tool in "ar cpp dwp gcc gcov ld nm objcopy objdump strip".split(" ")
    },
    toolchain_identifier = _TRIPLE,
    # With every path relative and no built-in folder declared, Bazel refuses a header of the host.
    unfiltered_compile_flags = [
        "-no-canonical-prefixes",
        "-fno-canonical-system-headers",
        "-Wno-builtin-macro-redefined",
        "-D__DATE__=\"redacted\"",
        "-D__TIME__=\"redacted\"",
        "-D__TIMESTAMP__=\"redacted\"",
    ],
)

cc_toolchain(
    name = "toolchain",
    all_files = ":files",
    ar_files = ":files",
    as_files = ":files",
    compiler_files = ":files",
    dwp_files = ":files",
    linker_files = ":files",
    objcopy_files = ":files",
    strip_files = ":files",
    supports_param_files = True,
    toolchain_config = ":config",
    visibility = ["//visibility:public"],
)
