"""Targets whose sources include no header. cross_test.py has those."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_shared_library")
load("@rules_ml_wheel//rules:defs.bzl", "ml_abi_extension", "ml_extension", "ml_shared_library", "ml_wheel", "ml_wheel_matrix", "torch_extension")
load("@rules_python//python:defs.bzl", "py_library")

cc_library(name = "state", srcs = ["state.cc", "unused.cc"])
cc_library(name = "engine", srcs = ["engine.cc"], deps = [":state"])
ml_shared_library(name = "all", soname = "liball.so.1", deps = [":engine"])
ml_shared_library(name = "some", srcs = ["some.cc"], exports = ["shown::*", "by_name"])
ml_extension(name = "kit/_one", srcs = ["one.cc"], deps = [":all", ":some", ":state"])
ml_extension(name = "kit/sub/_two", srcs = ["two.cc"], deps = [":all"])
ml_extension(name = "alone", srcs = ["alone.cc"], deps = [":all"])
ml_extension(name = "reads", srcs = ["reads.cc"], deps = [":all", ":state"])
ml_extension(
    name = "may_read",
    srcs = ["reads.cc"],
    module_name = "reads_",
    copts = ["-DPyInit_reads=PyInit_reads_"],
    private_copies = [":state"],
    deps = [":all", ":state"],
)
ml_extension(name = "reads_local", srcs = ["reads_local.cc"], copts = ["-fno-emulated-tls"], deps = [":local", ":nesting"])
ml_shared_library(name = "nesting", deps = [":local"])
cc_library(name = "local", srcs = ["local.cc"], copts = ["-fno-emulated-tls"])
ml_shared_library(name = "listed", srcs = ["some.cc"], win_def_file = "listed.def")
ml_shared_library(name = "wrapper", exports = ["only_*"], deps = ["@vendor//:universal"])
ml_extension(name = "loose", srcs = ["loose.cc"])
ml_extension(name = "unmarked", srcs = ["unmarked.cc"])
ml_extension(name = "gpu", srcs = ["kernel.cu"])
ml_abi_extension(name = "variants", srcs = ["loose.cc"], abis = ["1.0"], framework = "x")
torch_extension(name = "ops", srcs = ["loose.cc"])
ml_shared_library(name = "misspelt", srcs = ["some.cc"], exports = ["bye_name"])
ml_shared_library(name = "bitcode", srcs = ["some.cc"], copts = ["-flto"])
ml_wheel(name = "kit_wheel", distribution = "kit", version = "1", strip_path_prefixes = ["plain"], deps = ["kit/__init__.py", "kit/_one", "kit/sub/_two"])
ml_wheel(name = "alone_wheel", distribution = "alone", version = "1", strip_path_prefixes = ["plain"], deps = [":alone"])
ml_wheel(name = "unstripped_wheel", distribution = "unstripped", version = "1", strip_path_prefixes = ["plain"], deps = [":alone"], strip = False, compress = False)
ml_wheel(name = "mistagged_wheel", distribution = "mistagged", version = "1", strip_path_prefixes = ["plain"], deps = [":alone"], platform = "manylinux_2_28_x86_64")
ml_wheel(name = "pure_wheel", distribution = "pure", version = "1", strip_path_prefixes = ["plain"], deps = ["kit/__init__.py"])
ml_wheel(name = "loose_wheel", distribution = "loose", version = "1", strip_path_prefixes = ["plain"], deps = [":loose"])
ml_wheel(name = "unmarked_wheel", distribution = "unmarked", version = "1", strip_path_prefixes = ["plain"], deps = [":unmarked"])
ml_wheel_matrix(
    name = "pythons",
    wheel = ":alone_wheel",
    platforms = ["//toolchains:windows"],
    pythons = ["3.11-abi3", "3.14t"],
)

# What a project has that knows nothing of our C++ rules.
alias(
    name = "answer",
    actual = select({
        "@platforms//os:macos": "@vendor//:dylib",
        "@platforms//os:windows": "@vendor//:dll",
    }),
)
cc_library(name = "own_code", srcs = ["own.c"])
cc_shared_library(name = "own", deps = [":own_code"])
cc_binary(name = "kit/bin/tool", srcs = ["tool.c"], deps = [":some"])
ml_extension(name = "kit/_ordinary", srcs = ["ordinary.cc"], deps = [":answer"], dynamic_deps = [":own"], data = [":some"])
ml_wheel(name = "ordinary_wheel", distribution = "ordinary", version = "1", strip_path_prefixes = ["plain"], deps = ["kit/__init__.py", "kit/_ordinary", ":answer"])
ml_wheel(name = "program_wheel", distribution = "program", version = "1", strip_path_prefixes = ["plain"], deps = ["kit/__init__.py", "kit/bin/tool"])

ml_wheel(name = "forced_wheel", distribution = "forced", version = "1", platform = "target", deps = ["kit/__init__.py"])

ml_wheel(name = "forgetful_wheel", distribution = "forgetful", version = "1", deps = ["kit/_ordinary"])
ml_wheel(name = "bundled_wheel", distribution = "kit", version = "1", strip_path_prefixes = ["plain"], deps = ["kit/__init__.py", "kit/_ordinary"], bundle = True)
ml_wheel(name = "removing_wheel", distribution = "removing", version = "1", deps = [":alone"], remove_needed = ["liba.so"])
ml_wheel(name = "kernels_wheel", distribution = "kernels", version = "1", deps = [":alone"], gpu_architectures = ["sm_90"])

# The vendor's library comes from its own pip package.
ml_wheel(
    name = "sibling_wheel",
    distribution = "kit",
    version = "1",
    strip_path_prefixes = ["plain"],
    deps = ["kit/__init__.py", "kit/_ordinary"],
    layout_files = ["vendor.json"],
    replace_needed = {"/opt/vendor/lib/libanswer.3.dylib": "@rpath/libanswer.3.dylib"},
    requires = ["vendor"],
)
ml_wheel(name = "torch_wheel", distribution = "kit", version = "1", strip_path_prefixes = ["plain"], deps = ["kit/__init__.py", "kit/_one"], layouts = ["torch"], requires = ["torch"])

# A py_test can import it as `plain.alone` too.
py_library(name = "two_names", srcs = ["uses.py"], data = [":alone"], imports = ["."])
ml_wheel(name = "two_names_wheel", distribution = "alone", version = "1", deps = [":two_names"])
