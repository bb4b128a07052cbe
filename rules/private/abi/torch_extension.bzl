"""`torch_extension`."""

load("//rules/private/cc:extension.bzl", "ExtensionInfo")
load("//rules/private/tool:actions.bzl", "TOOL_ATTRS")
load(":extension.bzl", "declare_variants", "variant_attrs", "variant_providers")
load(":releases.bzl", "select_releases")
load(":torch_headers.bzl", "TORCH", "check_torch_headers")
load(":transitions.bzl", "release_split")

visibility("//rules/...")

def _torch_extension_impl(ctx):
    graphs = {release: variant[ExtensionInfo].graphs for release, variant in ctx.split_attr.variant.items()}
    return [OutputGroupInfo(_validation = depset(check_torch_headers(ctx, graphs)))] + variant_providers(
        ctx,
        framework = "torch",
        distribution = "torch" if ctx.attr.require_torch else "",
        significant = 2,
        layouts = ["torch"],
    )

_SETTINGS = [str(Label("@torch//:declared")), str(Label("//rules/settings:torch_abis"))]

# With faulty settings this chooses no release, and `@torch` reports the fault.
_split = release_split(lambda settings, _: select_releases(*[settings[name] for name in _SETTINGS]).releases, _SETTINGS)

_ATTRS = variant_attrs(_split) | {
    "require_torch": attr.bool(doc = "Whether a wheel requires torch, within the bundled releases.", default = True),
}

_torch_extension = rule(implementation = _torch_extension_impl, attrs = _ATTRS | TOOL_ATTRS)

DOCUMENTED = struct(variants = _torch_extension)

def torch_extension(name, deps = [], cxxopts = [], **kwargs):
    """An `ml_abi_extension` for the selected torch releases.

    Each variant compiles as C++20 against the headers, libraries, pybind11 and C++ ABI flag of its
    own release.

    Args:
      name: The target's name.
      deps: C++ dependencies besides torch.
      cxxopts: Options for the C++ sources, after `-std=c++20`.
      **kwargs: `require_torch`, `fallback`, `preload`, `preload_modules`, `add_needed`,
        `remove_needed`, `replace_needed`, and the attributes of `ml_extension`.
    """
    declare_variants(_torch_extension, _ATTRS, name, kwargs | {
        "cxxopts": ["-std=c++20"] + cxxopts,
        "deps": deps + [TORCH],
    })
