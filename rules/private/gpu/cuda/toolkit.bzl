"""The libraries of `@cuda`, and the release that they belong to."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//rules/private/gpu:providers.bzl", "forwarded", "gpu_use")

# The generated repository loads this.
visibility("public")

NO_CUDA = "none"
VENDOR = "cuda"

_NOT_FOR_PLATFORM = "CUDA is supported only for Linux on x86_64 and aarch64. For this platform, pass --@rules_ml_wheel//rules/settings:cuda_version=none."

CudaReleaseInfo = provider(
    doc = "The CUDA release of a configuration.",
    fields = {
        "is_declared": "bool: whether the project has declared any",
        "problem": "string: why none can be used; or empty",
        "version": "string such as 13.0. It is empty if there is a problem, or if CUDA is turned off",
    },
)

def _cuda_release_impl(ctx):
    declared, asked = ctx.attr.problems, ctx.attr._flag[BuildSettingInfo].value.strip()
    version, problem = asked or "".join(declared.keys()[:1]), ""
    if not declared and version != NO_CUDA:
        problem = "No CUDA release is declared. Add cuda.release(version = %r) to MODULE.bazel." % (asked or "13.0")
    elif version != NO_CUDA:
        problem = declared.get(version, "The build asks for CUDA %r, which is not declared. Choose from %s, or add cuda.release(version = %r) to MODULE.bazel." % (
            version,
            ", ".join(declared.keys() + [NO_CUDA]),
            version,
        ))
    return [
        config_common.FeatureFlagInfo(value = "" if problem else version),
        CudaReleaseInfo(is_declared = bool(declared), problem = problem, version = "" if problem or version == NO_CUDA else version),
    ]

cuda_release = rule(
    implementation = _cuda_release_impl,
    doc = "The release that the flag chooses, to select on.",
    attrs = {
        "problems": attr.string_dict(doc = "Maps each declared release, in order, to the reason why it cannot be used, or to nothing."),
        "_flag": attr.label(default = "//rules/settings:cuda_version"),
    },
)

def _cuda_component_impl(ctx):
    release, library = ctx.attr.release[CudaReleaseInfo], ctx.attr.library
    if not (release.version and library):
        problem = _NOT_FOR_PLATFORM if release.version else release.problem
        return forwarded(ctx, [], is_optional = ctx.attr.is_optional, problem = problem)
    inputs = library[CcInfo].linking_context.linker_inputs.to_list()
    names = [lib.dynamic_library.basename for item in inputs for lib in item.libraries if lib.dynamic_library]
    use = gpu_use(
        VENDOR,
        release.version,
        is_heavy = ctx.attr.is_heavy,
        libraries = {name: ctx.attr.version for name in names},
        optional_libraries = names if ctx.attr.is_implied else [],
        provided = ctx.attr.provided,
    )
    return forwarded(ctx, [library] + ctx.attr.deps, is_optional = ctx.attr.is_optional, uses = [use] if inputs or use.is_heavy else [])

cuda_component = rule(
    implementation = _cuda_component_impl,
    doc = "A library of the chosen release. It is empty if CUDA is turned off.",
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "is_heavy": attr.bool(doc = "As for `gpu_use`."),
        "is_implied": attr.bool(doc = "Whether targets get it without asking, so that a file needs it only if it uses a symbol of it."),
        "is_optional": attr.bool(),
        "library": attr.label(providers = [CcInfo]),
        "provided": attr.string_list(doc = "The SONAMEs that `library` only has stubs of."),
        "release": attr.label(providers = [CudaReleaseInfo]),
        "version": attr.string(doc = "That of its pip package."),
    },
    provides = [CcInfo],
)

def _cuda_switch_impl(ctx):
    return [config_common.FeatureFlagInfo(value = "on" if ctx.attr.release[CudaReleaseInfo].version else "off")]

cuda_switch = rule(implementation = _cuda_switch_impl, doc = "Whether there is a usable release, to select on.", attrs = {"release": attr.label()})
