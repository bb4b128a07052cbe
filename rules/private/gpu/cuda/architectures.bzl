"""The GPU code to make. tools/mlwheel/base/gpus.py knows the same names."""

load("//rules/private:names.bzl", "split_list")
load("//rules/private:version.bzl", "release_numbers")

visibility(["//rules/...", "//tests/..."])

_JETSONS = [87, 101]
_BEYOND_ALL = 1000

def parse_architecture(text):
    """sm_86 for sm_86 or 8.6, compute_90a for itself, and None for what is no NVIDIA architecture."""
    major, dot, rest = text.partition(".")
    name = "sm_" + major + rest if dot and major.isdigit() and len(rest.rstrip("af")) == 1 else text
    kind, _, number = name.partition("_")
    digits = number[:-1] if number.endswith(("a", "f")) else number
    return name if kind in ("sm", "compute") and digits.isdigit() else None

def chosen_architectures(texts, release, is_arm = False):
    """Reads the value of `cuda_archs`, which may also be spelt as torch's TORCH_CUDA_ARCH_LIST is.

    Args:
      texts: The flag's value.
      release: The CUDA release.
      is_arm: Whether the target is aarch64.

    Returns:
      A sorted list of names.
    """
    if texts == ["default"]:
        # Machine code also runs on the later GPUs of its major, and the driver compiles PTX for any later one.
        numbers = [75, 80, 90] + ([100, 120] if release_numbers(release) >= [12, 8] else [])
        texts = ["sm_%d" % number for number in numbers] + ["compute_%d" % numbers[-1]]
        if is_arm:
            # That does not hold for Jetson's GPUs. CUDA 13 renamed Thor's from sm_101.
            texts += ["sm_87"] + (["sm_110"] if release_numbers(release) >= [13] else ["sm_101"] if 100 in numbers else [])
    return _parsed(texts, "cuda_archs")

def _parsed(texts, attribute):
    names = {}
    for word in split_list([text.replace(";", " ") for text in texts]) or [""]:
        name = parse_architecture(word.removesuffix("+PTX"))
        if not name:
            fail("`%s` has %r. Use sm_90 or 9.0 for machine code, and compute_90 for PTX." % (attribute, word))
        names[name] = None
        if word.endswith("+PTX"):
            names["compute_" + number_of(name)] = None
    return _sorted(names)

def _sorted(names):
    return sorted(names, key = lambda name: (name.startswith("compute"), _gpu_of(name), name))

def supported_architectures(supported, texts, release, is_arm = False):
    """The code to make of kernels that only some GPUs can run.

    Args:
      supported: The value of `supported_cuda_archs`.
      texts: That of `cuda_archs`.
      release: The CUDA release.
      is_arm: Whether the target is aarch64.

    Returns:
      A sorted list of names, which may be empty.
    """
    numbers = release_numbers(release)
    offered = [name for name in _parsed(supported, "supported_cuda_archs") if numbers >= [12, 9] or not name.endswith("f")]
    if numbers >= [13]:
        # It compiles for nothing before sm_75, which runs what is meant for sm_70.
        offered = [name.partition("_")[0] + "_75" if _gpu_of(name) // 10 == 7 and _gpu_of(name) < 75 else name for name in offered]
    portable_from = min([_gpu_of(name) for name in offered if _is_portable(name)] + [_BEYOND_ALL])
    requested = chosen_architectures(texts, release, is_arm)

    # The default list, and code for a family, also ask for the later GPUs of a major.
    later = [86, 89] + ([103, 121] if numbers >= [12, 9] else [])
    implied = ["sm_%d" % gpu for gpu in later if texts == ["default"] or any([name.endswith("f") and _runs_on(name, gpu) for name in requested])]
    names = {}
    for wanted in requested + implied:
        gpu = _gpu_of(wanted)
        fitting = [name for name in offered if not _is_portable(name) and _runs_on(name, gpu)]
        if _is_portable(wanted) and portable_from < _BEYOND_ALL:
            names["compute_%d" % max(gpu, portable_from)] = None
        elif fitting:
            nearest = max([_gpu_of(name) for name in fitting])
            names |= {name: None for name in fitting if _gpu_of(name) == nearest}
        elif gpu >= portable_from and not (wanted in implied and any([_runs_on(name, gpu) for name in names if name.startswith("sm")])):
            names[wanted] = None
    return _sorted(names)

def _is_portable(name):
    """PTX serves every later GPU, unless it is for one GPU or one family."""
    return name.startswith("compute") and name[-1].isdigit()

def _runs_on(name, gpu):
    """Machine code also runs on the later GPUs of its major, unless it is for one GPU, or that is a Jetson's."""
    own = _gpu_of(name)
    return own == gpu or own // 10 == gpu // 10 and own < gpu and not name.endswith("a") and gpu not in _JETSONS and own not in _JETSONS

def _gpu_of(name):
    return int(number_of(name).rstrip("af"))

def number_of(name):
    """90a for sm_90a."""
    return name.partition("_")[2]
