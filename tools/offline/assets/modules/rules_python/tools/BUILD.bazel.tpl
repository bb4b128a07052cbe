load("//python:defs.bzl", "py_binary")

py_binary(
    name = "wheelmaker",
    srcs = ["wheelmaker.py"],
    legacy_create_init = 0,
    visibility = ["//visibility:public"],
)
