"""A copy of examples/consumer with a shared library and more targets, for other systems."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from tests.support import bazel, runfiles
from tests.systems import toolchains
from tests.systems.making import Tree, module, tool

VENDOR = """
bazel_dep(name = "vendor")
local_path_override(module_name = "vendor", path = "plain/vendor")
"""

# Written for Linux: nothing says dllexport.
CONSUMER = {
    "tally/BUILD.bazel": """
        load("@rules_ml_wheel//rules:defs.bzl", "ml_shared_library", "ml_wheel_matrix")
        package(default_visibility = ["//visibility:public"])
        ml_shared_library(name = "tally", srcs = ["tally.cc"], hdrs = ["tally.h"])
        ml_wheel_matrix(
            name = "matrix",
            wheel = "//:wheel",
            platforms = ["//toolchains:" + p for p in ("windows", "macos_arm64", "macos_x86_64")],
            pythons = ["3.11"],
        )
    """,
    "tally/tally.h": """
        #include <string>
        namespace tally { size_t counted(size_t n); std::string report(); }
    """,
    "tally/tally.cc": """
        #include "tally.h"
        #include <stdexcept>
        static int count;
        size_t tally::counted(size_t n) { ++count; return n; }
        std::string tally::report() {
          if (!count) throw std::runtime_error("none yet");
          return std::to_string(count) + " primes";
        }
    """,
}


def extension(name, declarations, value):
    """It includes no header, so the toolchain in MSVC's style builds it too."""
    code = module(name, "value").replace(", value(void);", ";")
    api = '#define API __attribute__((visibility("default")))'
    return f'{api}\n{declarations}\nstatic int value() {{ return {value}; }}\nextern "C" {{{code}}}'


PLAIN = {
    "plain/BUILD.bazel": Path(__file__).with_name("plain.BUILD.bazel.tpl").read_text(),
    "plain/vendor/MODULE.bazel": 'module(name = "vendor")',
    "plain/vendor/BUILD.bazel": """
        package(default_visibility = ["//visibility:public"])
        cc_import(name = "dll", interface_library = "answer.lib", shared_library = "answer.dll")
        cc_import(name = "dylib", shared_library = "libanswer.dylib")
        cc_import(name = "universal", static_library = "libuniversal.a")
    """,
    "plain/kit/__init__.py": "",
    "plain/uses.py": "from plain.alone import value",
    "plain/vendor.json": """
        {"directories": ["vendor/lib"], "libraries": ["libanswer.*"], "distributions": ["vendor"],
         "overrides": {"os_name == 'nt'": {"directories": ["vendor/bin"], "libraries": ["answer.dll"]}}}
    """,
    "plain/state.cc": "namespace state { int calls; int next() { return ++calls; } }",
    "plain/unused.cc": "int nowhere(); int unused() { return nowhere(); }",
    "plain/engine.cc": "namespace state { int next(); } int run() { return state::next(); }",
    "plain/some.cc": """
        int secret() { return 10; }
        namespace shown { int ten() { return secret(); } int number = 1; }
        extern "C" int by_name() { return 100; }
    """,
    "plain/one.cc": extension(
        "_one",
        'namespace state { int next(); } namespace shown { int ten(); } extern "C" int by_name();',
        "state::next() + shown::ten() + by_name()",
    ),
    "plain/two.cc": extension("_two", "int run();", "run()"),
    "plain/alone.cc": extension("alone", "int run();", "run()"),
    "plain/reads.cc": extension("reads", "namespace state { extern int calls; }", "state::calls"),
    "plain/local.cc": "__thread int depth; int enter() { return ++depth; }",
    "plain/reads_local.cc": extension("reads_local", "extern __thread int depth;", "depth"),
    "plain/listed.def": "EXPORTS\nby_name",
    "plain/loose.cc": extension("loose", "int missing();", "missing()"),
    "plain/unmarked.cc": 'extern "C" void *PyInit_unmarked() { return 0; }',
    "plain/kernel.cu": "",
    "plain/ordinary.cc": extension(
        "_ordinary", 'extern "C" int answer(), own();', "answer() + own()"
    ),
    "plain/own.c": "#ifdef _WIN32\n__declspec(dllexport)\n#endif\nint own(void) { return 100; }",
    "plain/tool.c": "int by_name(void); int main(void) { return by_name(); }",
}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def prebuilt(folder):
    (tree := Tree(folder)).folder.mkdir(exist_ok=True)
    tree.dll("../vendor/answer.dll")
    (folder / "answer.def").write_text("LIBRARY answer.dll\nEXPORTS\nanswer")
    tool(
        "llvm-dlltool",
        "-mi386:x86-64",
        "-d",
        folder / "answer.def",
        "-l",
        folder / "vendor/answer.lib",
    )
    tree.dylib("../vendor/libanswer.dylib", own="/opt/vendor/lib/libanswer.3.dylib")
    cpus = ["x86_64", "arm64"]
    objects = [
        tree.compiled(f"int only_{cpu}, other;", f"{cpu}-apple-macos11").rename(folder / f"{cpu}.o")
        for cpu in cpus
    ]
    tool("llvm-libtool-darwin", "-static", "-o", folder / "vendor/libuniversal.a", *objects)


@contextmanager
def workspace(scratch):
    checkout = bazel.copy_checkout(scratch / "checkout")
    folder = shutil.copytree(checkout / "examples/consumer", scratch / "mathkit")
    toolchains.write(folder, scratch / "toolchains")
    cuda = (
        'use_extension("@rules_ml_wheel//rules:extensions.bzl", "cuda").release(version = "13.0")'
    )
    edit(folder / "MODULE.bazel", "\ntoolchains = ", VENDOR + "toolchains = ")
    edit(folder / "MODULE.bazel", '"../..",\n)', f'"{checkout}")\n{toolchains.MODULE}{cuda}')
    edit(folder / "BUILD.bazel", '["@pybind11"]', '["@pybind11", "//tally"]')
    edit(folder / "BUILD.bazel", '"wheel",', '"wheel", visibility = ["//tally:__pkg__"],')
    source = folder / "mathkit/primes.cc"
    edit(source, "<vector>", '<vector>\n#include "tally/tally.h"')
    edit(source, "append(n)", "append(tally::counted(n))")
    edit(source, "module.def(", 'module.def("report", &tally::report);\nmodule.def(')
    prebuilt(folder / "plain")
    with bazel.workspace(folder, checkout, wheels=runfiles.files("pybind11")) as started:
        started.write(CONSUMER | PLAIN | {".bazelrc": "build --macos_minimum_os=13.3"})
        yield started
