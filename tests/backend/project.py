"""A small project, with a target for each way to use or misuse the backend."""

from contextlib import contextmanager

from tests.backend.frontends import PYPROJECT, Frontends
from tests.e2e import stand_in
from tests.support import bazel, binaries
from tests.support.process import run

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


@contextmanager
def started(root):
    checkout = bazel.copy_checkout(root / "checkout")
    with bazel.workspace(root / "my project", checkout) as workspace:
        module = bazel.consumer_module(checkout) + stand_in.EXTENSION
        workspace.write(FILES | {"MODULE.bazel": module})
        (workspace.folder / "tools/make.sh").chmod(0o755)
        missing = binaries.library(root / "libmissing.so")
        binaries.library(workspace.folder / "libbad.so", "", "-Wl,--no-as-needed", missing)
        bazel.commit(workspace.folder)
        yield Frontends(workspace, root / "scratch")


@contextmanager
def changed(tools, files):
    tools.workspace.write(files)
    try:
        yield
    finally:
        run("git", "reset", "--hard", cwd=tools.workspace.folder)
        run("git", "clean", "-fd", cwd=tools.workspace.folder)
