"""What the wheels of the JAX family share."""

JAX_FAMILY = ["jaxlib", "jax-cuda12-*", "jax-rocm7-*"]

def jax_stamps(git_hash):
    """The edits that JAX's own build makes to version.py, whether or not it has been stamped before."""
    values = {"_release_version": "{version}", "_git_hash": git_hash}
    return {
        r"%s: str( \| None = None| = '[^'\n]*')" % name: "%s: str = '%s'" % (name, value)
        for name, value in values.items()
        if value
    }
