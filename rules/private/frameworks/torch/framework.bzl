"""torch as a `FrameworkInfo`."""

load("//rules/private/frameworks:providers.bzl", "FrameworkInfo")

visibility("private")

CXXOPTS = ["-std=c++20"]

# torch's build tools give nvcc these, and its headers count on them.
_FOR_NVCC = ["--expt-relaxed-constexpr"] + [
    "-D__CUDA_NO_%s__" % name
    for name in ["BFLOAT16_CONVERSIONS", "HALF2_OPERATORS", "HALF_CONVERSIONS", "HALF_OPERATORS"]
]

# `import torch` loads these, so none is linked for its side effects. And libtorch_python.so is built
# for one Python, which a file that does not use it need not be.
_LOADED_ANYWAY = ["libc10.so", "libc10_cuda.so", "libtorch.so", "libtorch_cpu.so", "libtorch_cuda.so", "libtorch_python.so"]

_FOR_OPERATORS = """
def _start(path):
    # First, because torch's own error leaves the cause out.
    _open(*os.path.split(path))
    sys.modules["torch"].ops.load_library(path)

"""

_FOR_CUDA = """
def _wrong_build(torch, what):
    return ImportError(
        f"{__name__} is built for CUDA MAJOR, and torch {torch.__version__} is {what}. "
        "Install a CUDA MAJOR build of torch, or another build of this package.",
        name=__name__,
    )


def _load(variant, libraries, load=_load):
    torch = sys.modules["torch"]
    cuda = torch.version.cuda
    if cuda and cuda.partition(".")[0] != "MAJOR":
        raise _wrong_build(torch, f"built for CUDA {cuda}")
    try:
        # Code that takes nothing from torch's CUDA libraries also loads without them.
        load(variant, libraries)
    except ImportError as error:
        if cuda or not re.search(r"lib(c10|torch)_cuda\\.so", str(error)):
            raise
        raise _wrong_build(torch, "a build without CUDA") from None

"""

def torch_info(stable_abi, *, cuda = "", is_module = True, is_required = True):
    """The provider.

    Args:
      stable_abi: The oldest release to run on, or "".
      cuda: The CUDA release that an extension uses, or "".
      is_module: Whether it is a Python module. Otherwise it holds operators.
      is_required: Whether a wheel requires torch.

    Returns:
      A FrameworkInfo.
    """
    return FrameworkInfo(
        cxxopts = CXXOPTS,
        distribution = "torch" if is_required else "",
        gpu_options = {"cuda": _FOR_NVCC},
        is_for_later_releases = bool(stable_abi),
        layouts = ["torch"],
        loader_hooks = ("" if is_module else _FOR_OPERATORS) + (_FOR_CUDA.replace("MAJOR", cuda.partition(".")[0]) if cuda else ""),
        module = "torch",
        optional_libraries = _LOADED_ANYWAY,
        significant = 2,
        without_module = "If it only registers operators, use `torch_library` in place of `torch_extension`. ",
    )
