"""Python extensions and shared libraries, from C and C++."""

load("//rules/private/cc:extension.bzl", _ml_extension = "ml_extension")
load("//rules/private/cc:shared_library.bzl", _ml_shared_library = "ml_shared_library")

ml_extension = _ml_extension
ml_shared_library = _ml_shared_library
