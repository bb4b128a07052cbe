"""A wheel variant (PEP 825): its label, and the properties that say which machines it is for."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//rules/private:names.bzl", "is_made_of")
load("//rules/private/cuda:architectures.bzl", "number_of")
load(":identity.bzl", "expand", "is_variant_label")

visibility("private")

VARIANT_ATTRS = {
    "variant": attr.string(doc = "The label of a [wheel variant](wheel-variants.md), such as `cu130`. Make variables work. pip does not install such a wheel."),
    "variant_properties": attr.string_list(
        doc = "What a machine must have, each as `namespace :: feature :: value`. The `nvidia` features that this leaves out are derived.",
    ),
    "variant_providers": attr.string_list_dict(
        doc = "Maps each namespace but `nvidia`, most important first, to its provider's requirement, and optionally its `module:object`.",
    ),
    "_matrix_variant": attr.label(default = ":matrix_variant"),
}

# uv knows this provider by both strings. Given others, it passes over every variant that needs it.
_NVIDIA = ["nvidia-variant-provider", "nvidia_variant_provider.plugin:NvidiaVariantPlugin"]

# That of the last major which the provider takes as a value.
_LAST_ARCHITECTURE = 120

# Code for one GPU alone, and a later GPU of its major. No property tells the two apart.
_LATER_MINORS = {"sm_100a": "sm_103", "sm_120a": "sm_121"}

def variant_label(ctx):
    """A matrix's, or else the attribute's."""
    from_matrix = ctx.attr._matrix_variant[BuildSettingInfo].value
    return from_matrix[0] if from_matrix else expand(ctx, "variant")

def variant_request(ctx, label, cuda):
    """Checks `VARIANT_ATTRS`, and derives what they leave open.

    Args:
      ctx: The rule's context.
      label: The result of `variant_label`.
      cuda: The result of `wheel_cuda`.

    Returns:
      A dict for a request, or None for a plain wheel.
    """
    stated = {}
    for text in ctx.attr.variant_properties:
        parts = [part.strip() for part in text.split("::")]
        if len(parts) != 3 or not all([is_variant_label(part) for part in parts]) or not is_made_of(parts[0] + parts[1], "_"):
            fail("`variant_properties` has %r. Write one like \"x86_64 :: level :: v3\", in lower case." % text)
        stated.setdefault(parts[0], {}).setdefault(parts[1], []).append(parts[2])

    # The same target may give the plain wheel, and the variants of a matrix.
    if not label:
        return None

    if label == "null" and stated:
        fail("`variant` is \"null\", the fallback for every machine, which has no `variant_properties`.")
    properties = stated | ({"nvidia": _derived(cuda, stated.get("nvidia", {})) | stated.get("nvidia", {})} if cuda and label != "null" else {})
    if not properties and label != "null":
        fail("The wheel variant %r uses no CUDA, and has no `variant_properties`, so no installer could choose it. Add one, or make it the plain wheel." % label)
    providers = dict(ctx.attr.variant_providers)
    if "nvidia" in properties or not providers:
        providers.setdefault("nvidia", _NVIDIA)
    for namespace in properties.keys() + providers.keys():
        if len(providers.get(namespace, [])) not in (1, 2):
            fail("`variant_providers` must map %r to its provider's requirement, and optionally its module:object." % namespace)
    return {"properties": properties, "providers": providers.items()}

def _derived(cuda, stated):
    """The `nvidia` features. Of a GPU of major M, the provider offers `M0_virtual`, and `_real` for each minor up to its own."""
    architectures = [number_of(name).rstrip("af") + "_real" for name in cuda.architectures if name.startswith("sm")]

    # PTX such as compute_90a serves no later GPU.
    ptx = [int(number_of(name)) for name in cuda.architectures if name.startswith("compute") and name[-1].isdigit()]
    later = [number for number in range(10, _LAST_ARCHITECTURE + 1, 10) if ptx and number > min(ptx)]
    architectures += ["%d_virtual" % number for number in ptx + later]
    for name, other in _LATER_MINORS.items() if "sm_arch" not in stated else []:
        general = [name.rstrip("a"), name.replace("a", "f"), other, other + "a", other + "f"]
        is_served = any([one in cuda.architectures for one in general]) or any([number <= int(number_of(other)) for number in ptx])
        if name in cuda.architectures and not is_served:
            fail(("The wheel variant has %s, which an installer would also take for %s, where it cannot run. Add %sa to `cuda_archs`, " +
                  "or state `nvidia :: sm_arch` in `variant_properties`.") % (name, other, other))
    return {"cuda_version_lower_bound": [cuda.release]} | ({"sm_arch": architectures} if architectures else {})
