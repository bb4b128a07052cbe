"""What the repositories of torch have, beyond those of any framework."""

load("//rules/private:version.bzl", "release_numbers")

visibility("//rules/...")

# The name by which rules that may have nothing to do with torch know its releases. A WORKSPACE need not have `@torch`.
OWN_NAME = "ml_wheel_torch"

# The settings that `select_releases` takes.
SELECTED_BY = ["@%s//:declared" % OWN_NAME, "//rules/settings:torch_abis"]

_CC = """
cc_library(
    name = "own_headers",
    hdrs = glob([folder + "/**" for folder in {includes}], allow_empty = True),
    includes = {includes},
    deps = [":cxx_abi", "%s"],
)

cc_library(name = "headers", deps = [":shared_headers"] + {deps})

_LIBRARIES = {libraries}

cc_library(name = "libtorch", srcs = _LIBRARIES[:-1], deps = [":shared_headers"])

cc_library(name = "cc", srcs = _LIBRARIES[-1:], deps = [":headers", ":libtorch"])

cc_library(name = "gpu_libraries", srcs = glob(["site-packages/torch/lib/*_cuda.so", "site-packages/torch/lib/*_hip.so"], allow_empty = True))

filegroup(name = "hipify", srcs = glob(["site-packages/torch/utils/hipify/*.py"], allow_empty = True))
""" % Label(":framework")

TARGETS = ["gpu_libraries", "hipify", "libtorch"]

_GPU_LIBRARIES = ["torch/lib/lib%s_%s.so" % (name, kind) for name in ("c10", "torch") for kind in ("cuda", "hip")]

def shipped_build(version, cpu):
    """What the wheels without a label are, in third_party/pins/torch.json."""
    if release_numbers(version) >= [2, 11]:
        return "cu130"
    return "cu128" if cpu == "x86_64" else "cpu"

def torch_contents(has_gpu):
    """The attributes of a release's `pip_repository`."""
    return dict(
        cc_template = _CC,
        cxx_abi_library = "torch/lib/libc10.so",
        deps = [Label("//rules:python_headers")],
        includes = ["torch/include", "torch/include/torch/csrc/api/include"],
        libraries = ["torch/lib/lib%s.so" % name for name in ["c10", "torch", "torch_cpu", "torch_python"]],
        more_files = ["torch/utils/hipify", "torch/version.py"] + (_GPU_LIBRARIES if has_gpu else []),
    )

HUB_LOADS = 'load("%s", "gpu_fitness", "torch_gpu")\n' % Label(":targets.bzl")

# ATen's CUDA headers include those of three more libraries, 770 MB of downloads that the stable ABI does without.
HUB_TARGETS = """
gpu_fitness(name = "gpu_fitness", gpu = "{gpu}:release", torch = ":build")

config_setting(name = "has_gpu", flag_values = {{":gpu_fitness": "fits"}})

config_setting(name = "has_aten_gpu", flag_values = {{":gpu_fitness": "fits", "{stable_abi}": ""}})

[
    torch_gpu(
        name = name,
        fitness = ":gpu_fitness",
        is_optional = name != "cuda",
        deps = [":libtorch"] + select({{
            ":has_gpu": [":gpu_libraries", "{gpu}:runtime"],
            "//conditions:default": [],
        }}) + select({{
            ":has_aten_gpu": ["{cuda}:cusolver_headers"],
            "//conditions:default": [],
        }}),
    )
    for name in ["cuda", "optional_gpu"]
]

config_setting(name = "has_no_release", flag_values = {{":selected": ""}})

filegroup(name = "optional_hipify", srcs = select({{":has_no_release": [], "//conditions:default": [":hipify"]}}))
""".format(
    cuda = str(Label("@ml_wheel_cuda//:release")).rpartition(":")[0],
    gpu = str(Label("//rules/private/gpu:release")).rpartition(":")[0],
    stable_abi = Label("//rules/private/abi:stable_abi"),
)
