"""A project with one CUDA extension, for the tests that start Bazel."""

from tests.support import bazel

CUDA = 'cuda = use_extension("@rules_ml_wheel//rules:extensions.bzl", "cuda")\n'
FILES = {
    ".bazelrc": "build --@rules_ml_wheel//rules/settings:cuda_archs=sm_80,sm_90",
    "BUILD.bazel": """
        load("@rules_ml_wheel//rules:defs.bzl", "ml_cuda_library", "ml_extension", "ml_wheel")
        load(":folder.bzl", "folder")
        folder(name = "folder", src = "in_folder.h")
        ml_cuda_library(
            name = "kernels",
            srcs = ["kernels.cu"],
            hdrs = ["include/for sm_80.cuh", "include/host.h", "include/unused.h", ":folder"],
            includes = ["include"],
        )
        ml_extension(name = "ext", srcs = ["ext.cc"], deps = [":kernels"])
        ml_wheel(name = "wheel", distribution = "ext", version = "1", deps = [":ext"])
    """,
    "include/for sm_80.cuh": "#define FACTOR 2",
    "folder.bzl": """
        def _folder(ctx):
            out = ctx.actions.declare_directory("folder.h")
            ctx.actions.run_shell(inputs = [ctx.file.src], outputs = [out], command = "cp -L in_folder.h " + out.path)
            return DefaultInfo(files = depset([out]))
        folder = rule(_folder, attrs = {"src": attr.label(allow_single_file = True)})
    """,
    "in_folder.h": "#define SHIFT 0",
    "include/host.h": "#define OFFSET 0",
    "include/unused.h": "",
    # With no external symbol in a file, nvcc names its anonymous namespace at random.
    "kernels.cu": """
        #include <cassert>
        #include "folder.h/in_folder.h"
        #include "host.h"
        #if __CUDA_ARCH__ == 800
        #include "for sm_80.cuh"
        #else
        #define FACTOR 1
        #endif
        namespace { __global__ void scale(float* x) { assert(x); *x = *x * FACTOR + SHIFT; } }
        static void* volatile keep = (void*)scale;
        static int version = 0;
        __attribute__((weak)) int runtime() { cudaRuntimeGetVersion(&version); return version + OFFSET; }
    """,
    "ext.cc": """
        #include <Python.h>
        int runtime();
        static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "ext", nullptr, -1};
        PyMODINIT_FUNC PyInit_ext() {
          PyObject* module = PyModule_Create(&definition);
          PyModule_AddIntConstant(module, "runtime", runtime());
          return module;
        }
    """,
}


def write(workspace, checkout, declarations):
    module = bazel.consumer_module(checkout) + CUDA + declarations
    workspace.write(FILES | {"MODULE.bazel": module})
