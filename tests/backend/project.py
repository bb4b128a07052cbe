"""The files of a small project, with a target for each way to use or misuse the backend."""

from tests.backend.frontends import PYPROJECT
from tests.e2e import stand_in

FILES = {
    "BUILD.bazel": """
        load("@rules_ml_wheel//rules:defs.bzl", "ml_extension", "ml_sdist", "ml_wheel")
        load("@rules_ml_wheel//rules:defs.bzl", "ml_wheel_matrix", "ml_wheel_repair")
        load("@rules_ml_wheel//rules:defs.bzl", "torch_extension")
        load("//tools:names.bzl", "NAME")

        ml_wheel(
            name = "wheel", distribution = NAME, version = "$(V)", deps = ["//acme"],
            license_files = ["//tools:LICENSE"],
            stamp_files = ["acme/version.py"], stamp_patterns = {"unknown": "{version}"},
        )
        ml_sdist(name = "sdist", wheel = ":wheel")
        alias(name = "alias", actual = ":wheel")
        ml_wheel_repair(name = "repaired", wheel = ":wheel", build_tag = "7")
        ml_wheel(name = "other", distribution = "Other.Name", version = "1", deps = ["//acme"])
        ml_wheel(
            name = "faulty", distribution = NAME, version = "1", deps = ["//acme", "libbad.so"],
            audit = False,
        )
        ml_extension(name = "empty", srcs = ["ext.cc"])
        ml_wheel(name = "native", distribution = NAME, version = "1", deps = [":empty"])
        ml_wheel_matrix(name = "matrix", wheel = ":native", pythons = ["3.11", "3.12"])
        torch_extension(name = "ext", srcs = ["ext.cc"])
        ml_wheel(name = "torch", distribution = NAME, version = "1", deps = [":ext"])
        ml_sdist(name = "torch_sdist", wheel = ":torch")
        ml_wheel(
            name = "chosen", distribution = NAME, version = "1", deps = ["//acme"],
            requires = select({"//conditions:default": []}),
            summary = select({"//conditions:default": "For any GPU"}),
        )
        ml_sdist(name = "chosen_sdist", wheel = ":chosen")
        ml_extension(name = "gpu", srcs = ["kernel.cu"], tags = ["manual"])
        ml_wheel(name = "cuda", distribution = NAME, version = "1", deps = [":gpu"])
        ml_sdist(name = "cuda_sdist", wheel = ":cuda")
    """,
    "acme/BUILD": """
        genrule(name = "made", outs = ["made.py"], tools = ["//tools:make.sh"],
                cmd = "$(location //tools:make.sh) > $@")
        filegroup(name = "acme", srcs = glob(["*.py"]) + ["made.py"],
                  visibility = ["//visibility:public"])
    """,
    "acme/__init__.py": "",
    "acme/version.py": "VERSION = 'unknown'",
    "docs/café: notes.txt": "",
    "ext.cc": stand_in.SOURCE,
    "kernel.cu": "",
    "tools/BUILD": 'exports_files(["LICENSE", "make.sh"])',
    "tools/LICENSE": "Do as you like.",
    "tools/inner.bzl": 'INNER = "acme"',
    "tools/make.sh": "#!/bin/sh\necho MADE = 1",
    "tools/names.bzl": 'load(":inner.bzl", "INNER")\nNAME = INNER',
    "tools/more.bazelrc": "build --define=V=1",
    ".bazelrc": "import %workspace%/tools/more.bazelrc",
    ".gitignore": "bazel-*",
    "pyproject.toml": PYPROJECT,
}
