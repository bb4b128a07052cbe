"""The GPU code to make. tools/mlwheel/base/gpus.py knows the same names."""

load("//rules/private:names.bzl", "split_list")
load("//rules/private:version.bzl", "release_numbers")

visibility(["//rules/...", "//tests/..."])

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
    names = {}
    for word in split_list([text.replace(";", " ") for text in texts]) or [""]:
        name = parse_architecture(word.removesuffix("+PTX"))
        if not name:
            fail("`cuda_archs` has %r. Use sm_90 or 9.0 for machine code, and compute_90 for PTX." % word)
        names[name] = None
        if word.endswith("+PTX"):
            names["compute_" + number_of(name)] = None
    return sorted(names, key = lambda name: (name.startswith("compute"), int(number_of(name).rstrip("af")), name))

def number_of(name):
    """90a for sm_90a."""
    return name.partition("_")[2]
