"""The repository of a pinned Python's headers and import libraries for Windows."""

load("@rules_cc//cc:defs.bzl", "cc_import", "cc_library")

_LIBRARIES = glob(["env/libs/python3*.lib"])

[
    cc_import(
        name = path + "_import",
        interface_library = path,
        system_provided = True,
    )
    for path in _LIBRARIES
]

cc_library(
    name = "headers",
    hdrs = glob(["env/include/**/*.h"]),
    # An older pyconfig.h defines the first only for MSVC, and a newer one leaves the second to the build.
    defines = ["MS_WIN64="] + (["Py_GIL_DISABLED=1"] if any([path.endswith("t.lib") for path in _LIBRARIES]) else []),
    includes = ["env/include"],
    visibility = ["//visibility:public"],
    deps = [path + "_import" for path in _LIBRARIES],
)
