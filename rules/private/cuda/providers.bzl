"""The providers that pass between the CUDA rules, and from them to a wheel."""

visibility("//rules/...")

CudaInfo = provider(
    doc = "What a C++ target takes from CUDA.",
    fields = {
        "problem": "string: why it cannot be used, for a rule that may not need it; or empty",
        "uses": "depset of the structs that `cuda_use` makes",
    },
)

CudaSourcesInfo = provider(
    doc = "The CUDA files among a target's `srcs`.",
    fields = {
        "objects": "list of the Files that they compile to",
        "recipe": "a value that is equal in two configurations if the objects are",
        "sources": "list of Files",
    },
)

CudaReleaseInfo = provider(
    doc = "The CUDA release of a configuration.",
    fields = {
        "is_declared": "bool: whether the project has declared any",
        "problem": "string: why none can be used; or empty",
        "version": "string such as 13.0. It is empty if there is a problem, or if CUDA is turned off",
    },
)

CudaCompilerInfo = provider(
    doc = "nvcc.",
    fields = {"files": "depset of the Files that it needs", "nvcc": "File, or None if there is none for the execution platform"},
)

def cuda_use(release, *, architectures = [], is_special = False, libraries = {}):
    """An entry for `CudaInfo`.

    Args:
      release: The CUDA release.
      architectures: Those that code is compiled for.
      is_special: Whether those are a target's own, and not the flag's.
      libraries: Maps the SONAMEs that are linked to their packages' versions, or to "" if that is not known.

    Returns:
      A struct that a depset can hold.
    """
    return struct(architectures = tuple(architectures), is_special = is_special, libraries = tuple(libraries.items()), release = release)
