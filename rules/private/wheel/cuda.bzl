"""What a wheel's files take from CUDA."""

load(":collect.bzl", "CollectedInfo")

visibility("private")

def wheel_cuda(targets, files):
    """Sums it up.

    Args:
      targets: The wheel's dependencies, under the aspect `collect`.
      files: The Files that it ships, or may bundle.

    Returns:
      None if they use no CUDA. Else a struct of the `release`, the `architectures` that the wheel is for,
      those of each of the `files` by its name, and the `libraries` as `cuda_use` takes them.
    """
    pairs = depset(transitive = [target[CollectedInfo].cuda_files for target in targets if CollectedInfo in target]).to_list()
    names = {file.basename: None for file in files} if pairs else {}
    uses = [(name, use) for name, use in pairs if name in names]
    if not uses:
        return None
    compiled = {}
    for name, use in [(name, use) for name, use in uses if use.architectures]:
        compiled[name] = depset(compiled.get(name, []) + list(use.architectures)).to_list()
    general = [use for _, use in uses if use.architectures and not use.is_special] or [use for _, use in uses]
    return struct(
        architectures = depset([name for use in general for name in use.architectures]).to_list(),
        files = compiled,
        libraries = dict(sorted([library for _, use in uses for library in use.libraries])),
        release = uses[0][1].release,
    )

def may_use_cuda(targets):
    """Whether any depends on CUDA, even if that is turned off."""
    return any([target[CollectedInfo].names_cuda for target in targets if CollectedInfo in target])

def linked_request(cuda):
    """The part of a relink request that says which of NVIDIA's packages were linked."""
    return {"linked": {"layout": "cuda" + cuda.release.partition(".")[0], "versions": cuda.libraries}} if cuda else {}
