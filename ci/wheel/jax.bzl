"""What the wheels of the JAX family share."""

JAX_FAMILY = ["jaxlib", "jax-cuda12-*", "jax-rocm7-*"]

_ROCM = struct(
    layouts = ["rocm"],
    waivers = {
        "search-path:*:/opt/rocm/lib": "Upstream searches a system-wide ROCm on purpose.",
        "search-path:*:/usr/local/lib/python3.*/dist-packages/_rocm_sdk_*": "Upstream searches the ROCm wheels of AMD's images on purpose.",
        "sibling-requirement": "ROCm's wheels are not on PyPI, so upstream has the user install it.",
    },
)

# The wheels that are repaired, and the attributes in which they differ.
JAX_NATIVE = {
    "jax_cuda_pjrt": struct(
        layouts = ["cuda12"],
        waivers = {"sibling-requirement": "The plugin, which brings this wheel, has the CUDA packages in its with-cuda extra."},
    ),
    "jax_cuda_plugin": struct(layouts = ["cuda12"], waivers = {}),
    "jax_rocm_pjrt": _ROCM,
    "jax_rocm_plugin": _ROCM,
    "jaxlib": struct(layouts = [], waivers = {}),
}

def jax_stamps(git_hash):
    """The edits that JAX's own build makes to version.py, whether or not it has been stamped before."""
    values = {"_release_version": "{version}", "_git_hash": git_hash}
    return {
        r"%s: str( \| None = None| = '[^'\n]*')" % name: "%s: str = '%s'" % (name, value)
        for name, value in values.items()
        if value
    }
