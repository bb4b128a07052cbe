"""`ml_cuda_library`, and the `cc_library` with .cu files that the other C++ rules are built on too."""

load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("//rules/private:macros.bzl", "helper_kwargs", "helper_name", "omit", "pick")
load(":compile.bzl", "CUDA_ATTRS", "cuda_sources")

visibility("//rules/...")

_NOT_CUDA = (".C", ".S", ".a", ".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".o", ".s", ".so")
_FOR_CONTEXT = ["additional_compiler_inputs", "defines", "features", "hdrs", "include_prefix", "includes", "local_defines", "strip_include_prefix", "textual_hdrs", "toolchains"]
_FOR_COMPILING = CUDA_ATTRS.keys() + ["additional_compiler_inputs", "copts", "cxxopts", "features", "srcs", "toolchains"]

def declare_library(name, kwargs, *, cuda_deps = [], shares_objects = False):
    """Declares a `cc_library`, and if its `srcs` may have a .cu file, the helpers that compile those.

    Args:
      name: The library's name.
      kwargs: Its attributes, and `CUDA_ATTRS`.
      cuda_deps: Dependencies to add if there is CUDA code.
      shares_objects: Whether CUDA code that turns out not to depend on the framework release compiles once.
    """
    srcs, deps = kwargs.get("srcs") or [], kwargs.get("deps") or []
    if type(srcs) in ("list", "tuple") and all([str(label).endswith(_NOT_CUDA) for label in srcs]):
        cc_library(name = name, **omit(kwargs, CUDA_ATTRS))
        return

    # What is behind a select or a target's name shows only in analysis.
    context, compiled, located = helper_name(name, "context"), helper_name(name, "nvcc"), _located(kwargs)
    cc_library(
        name = context,
        deps = deps + (kwargs.get("implementation_deps") or []),
        **(pick(kwargs, _FOR_CONTEXT) | located | helper_kwargs(kwargs))
    )
    attributes = pick(kwargs, _FOR_COMPILING) | helper_kwargs(kwargs) | {"context": context, "implied_deps": cuda_deps}
    shared_objects = helper_name(name, "nvcc_once")
    if shares_objects:
        cuda_sources(name = shared_objects, **attributes)
    cuda_sources(name = compiled, shared_objects = str(native.package_relative_label(shared_objects)) if shares_objects else "", **attributes)
    cc_library(name = name, **(omit(kwargs, CUDA_ATTRS) | located | {"deps": deps + [compiled], "srcs": [compiled]}))

def _located(kwargs):
    """Keeps `$(location)` working for the targets in `srcs`, which the `cc_library` no longer has there."""
    options = repr(pick(kwargs, ["conlyopts", "copts", "cxxopts", "defines", "local_defines"]))
    if "$(location" not in options and "$(execpath" not in options:
        return {}
    srcs, inputs = kwargs["srcs"], kwargs.get("additional_compiler_inputs") or []
    if type(srcs) == "select":
        return {"additional_compiler_inputs": inputs + srcs}
    return {"additional_compiler_inputs": inputs + [label for label in srcs if str(label) in options and repr(label) not in repr(inputs)]}

DOCUMENTED = struct(cuda = cuda_sources)

def ml_cuda_library(name, deps = [], alwayslink = True, **kwargs):
    """A static C++ library whose `srcs` may have .cu files. It depends on the CUDA runtime.

    CUDA code that does not use torch compiles once for all torch releases.

    Args:
      name: The target's name.
      deps: C++ dependencies besides the runtime.
      alwayslink: Whether to link code that nothing refers to, such as kernels that register themselves.
      **kwargs: The attributes below, and those of `cc_library`.
    """
    own = {"alwayslink": alwayslink, "deps": deps + [Label("@ml_wheel_cuda//:runtime")], "linkstatic": True}
    declare_library(name, own | kwargs, shares_objects = True)
