"""C++ toolchains that cross-compile with LLVM, each by a configuration that rules_cc ships."""

load("@rules_cc//cc:defs.bzl", "cc_toolchain")

# This rules_cc has no public names for these.
# buildifier: disable=bzl-visibility
load("@rules_cc//cc/private/toolchain:unix_cc_toolchain_config.bzl", unix_config = "cc_toolchain_config")

# buildifier: disable=bzl-visibility
load("@rules_cc//cc/private/toolchain:windows_cc_toolchain_config.bzl", windows_config = "cc_toolchain_config")

package(default_visibility = ["//visibility:public"])

_TOOLS = {name: "%BIN%/llvm-" + name for name in "ar dwp nm objcopy objdump strip".split(" ")} | {
    name: "/bin/false"
    for name in "cpp gcov ld".split(" ")
}

constraint_setting(name = "style")

constraint_value(
    name = "gnu_style",
    constraint_setting = ":style",
)

constraint_value(
    name = "msvc_style",
    constraint_setting = ":style",
)

windows_config(
    name = "windows_config",
    compiler = "mingw-gcc",
    cpu = "x64_windows",
    cxx_builtin_include_directories = ["/"],
    tool_bin_path = "/usr/bin:/bin",
    tool_paths = _TOOLS | {"gcc": "%BIN%/mingw"},
    toolchain_identifier = "mingw",
)

# Without Microsoft's headers and runtime, it builds only code that needs neither.
windows_config(
    name = "msvc_config",
    compiler = "clang-cl",
    cpu = "x64_windows",
    cxx_builtin_include_directories = ["/"],
    default_compile_flags = [
        "/GS-",
        "/Zl",
        "-Werror=unknown-argument",
    ],
    default_link_flags = [
        "/NODEFAULTLIB",
        "/NOENTRY",
        "/WX",
    ],
    fastbuild_mode_debug_flag = "/DEBUG",
    dbg_mode_debug_flag = "/DEBUG",
    archiver_flags = ["/MACHINE:X64"],
    msvc_cl_path = "%BIN%/clang-cl",
    msvc_env_tmp = "/tmp",
    msvc_lib_path = "%BIN%/llvm-lib",
    msvc_link_path = "%BIN%/lld-link",
    tool_paths = {name: "/bin/false" for name in _TOOLS.keys() + ["gcc"]},
    toolchain_identifier = "msvc",
)

[
    unix_config(
        name = "macos_%s_config" % cpu,
        abi_libc_version = "macosx",
        abi_version = "darwin",
        # Bazel would not compile again for a change of the compiler's path alone.
        compile_flags = ["--target=%s-apple-macos" % cpu],
        compiler = "clang",
        cpu = "darwin_" + cpu,
        cxx_builtin_include_directories = ["/"],
        host_system_name = "linux",
        link_libs = ["-lc++"],
        opt_compile_flags = ["-O1"],
        target_libc = "macosx",
        target_system_name = cpu + "-apple-macosx",
        tool_paths = _TOOLS | {
            "ar": "%BIN%/llvm-libtool-darwin",
            "gcc": "%BIN%/macos_" + cpu,
        },
        toolchain_identifier = "macos_" + cpu,
    )
    for cpu in [
        "arm64",
        "x86_64",
    ]
]

# It has Microsoft's linker behind GCC's command line, which the rules refuse.
windows_config(
    name = "mixed_config",
    compiler = "clang",
    cpu = "x64_windows",
    target_system_name = "x86_64-pc-windows-msvc",
    tool_paths = _TOOLS | {"gcc": "/bin/false"},
    toolchain_identifier = "mixed",
)

filegroup(name = "none")

[
    (
        platform(
            name = name,
            constraint_values = constraints,
        ),
        cc_toolchain(
            name = name + "_cc",
            all_files = ":none",
            compiler_files = ":none",
            dwp_files = ":none",
            linker_files = ":none",
            objcopy_files = ":none",
            strip_files = ":none",
            toolchain_config = name + "_config",
        ),
        toolchain(
            name = name + "_toolchain",
            target_compatible_with = constraints,
            toolchain = name + "_cc",
            toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
        ),
    )
    for name, system, cpu, style in [
        ("macos_arm64", "macos", "aarch64", ":gnu_style"),
        ("macos_x86_64", "macos", "x86_64", ":gnu_style"),
        ("mixed", "windows", "aarch64", ":gnu_style"),
        ("msvc", "windows", "x86_64", ":msvc_style"),
        ("windows", "windows", "x86_64", ":gnu_style"),
    ]
    for constraints in [[
        "@platforms//os:" + system,
        "@platforms//cpu:" + cpu,
        style,
    ]]
]
