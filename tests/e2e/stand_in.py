"""A small stand-in for torch, and an extension that tells which one it was built for."""

from packaging.tags import sys_tags

from tests.support import bazel, binaries

TAG = str(next(tag for tag in sys_tags() if "manylinux_2_17" in tag.platform))
EXTENSION = """
torch = use_extension("@rules_ml_wheel//rules:extensions.bzl", "torch")
use_repo(torch, "torch")
"""
BUILD = """
    load("@rules_ml_wheel//rules:defs.bzl", "ml_wheel", "torch_extension")
    torch_extension(name = "ext", srcs = ["ext.cc"])
    ml_wheel(name = "wheel", distribution = "ext", version = "1", deps = [":ext"])
"""
SOURCE = """
    #include <Python.h>
    #include <c10/name.h>
    #include <pybind11/pybind11.h>
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "ext", nullptr, -1};
    PyMODINIT_FUNC PyInit_ext() {
      PyObject* module = PyModule_Create(&definition);
      PyModule_AddStringConstant(module, "library", c10::Name().c_str());
      PyModule_AddStringConstant(module, "pybind11", PYBIND11_OF);
      PyModule_AddIntConstant(module, "cxx11_abi", _GLIBCXX_USE_CXX11_ABI);
      return module;
    }
"""


def stand_in(folder, release, cxx11_abi, cuda=None):
    """Like torch's, its library passes a std::string, so the wrong flag leaves it undefined."""
    build, name = (f"cu{cuda.replace('.', '')}", f"{release} {cuda}") if cuda else ("cpu", release)
    source = f'#include <string>\nnamespace c10 {{ std::string Name() {{ return "{name}"; }} }}'
    flag = f"-D_GLIBCXX_USE_CXX11_ABI={cxx11_abi}"
    binaries.library(folder / "torch/lib/libc10.so", source, flag, compiler="g++", language="c++")
    for name in ("torch", "torch_cpu", "torch_python"):
        binaries.library(folder / f"torch/lib/lib{name}.so")
    files = {
        "torch/__init__.py": "from torch.version import __version__",
        "torch/version.py": (
            f"__all__ = ['__version__']\n__version__ = '{release}+{build}'\n"
            f"cuda: 'str | None' = {cuda!r}\n"
        ),
        "torch/include/c10/name.h": "#include <string>\nnamespace c10 { std::string Name(); }",
        "torch/include/c10/release.h": f"// {release}",
        "torch/include/torch/version.h": (
            f"#define TORCH_VERSION_MAJOR 1\n#define TORCH_VERSION_MINOR {release[2]}\n"
        ),
        "torch/include/pybind11/pybind11.h": f'#define PYBIND11_OF "{release}"',
        "torch/include/torch/csrc/api/include/torch/all.h": "",
    }
    bazel.write_files(folder, files)
    return {str(p.relative_to(folder)): p for p in folder.rglob("*") if p.is_file()}
