"""The repository of a pinned Python's headers."""

load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "headers",
    hdrs = glob(["env/include/python3*/**/*.h"]),
    includes = glob(
        ["env/include/python3*"],
        exclude_directories = 0,
    ),
    visibility = ["//visibility:public"],
)
