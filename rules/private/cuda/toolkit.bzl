"""The rules of `@cuda`.

A fault in the set-up travels in a provider, because a rule that depends on CUDA may turn out to have no .cu file.
"""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":providers.bzl", "CudaCompilerInfo", "CudaInfo", "CudaReleaseInfo", "cuda_use")

# The generated repository loads this.
visibility("public")

NO_CUDA = "none"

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

def merged(ctx, deps, *, uses = [], problem = "", defines = []):
    """The providers of a library that only forwards others, in a rule that has the attribute `is_optional`.

    Args:
      ctx: The rule's context.
      deps: The libraries.
      uses: What it adds to their `CudaInfo`.
      problem: Why it cannot be used. That fails now, unless it is optional.
      defines: Macros to define for its dependents.

    Returns:
      A list of providers.
    """
    below = [dep[CudaInfo] for dep in deps if CudaInfo in dep]
    problems = [text for text in [problem] + [info.problem for info in below] if text]
    if problems and not ctx.attr.is_optional:
        fail(problems[0])
    own = CcInfo(compilation_context = cc_common.create_compilation_context(defines = depset(defines)))
    return [
        DefaultInfo(runfiles = ctx.runfiles().merge_all([dep[DefaultInfo].default_runfiles for dep in deps])),
        cc_common.merge_cc_infos(direct_cc_infos = [dep[CcInfo] for dep in deps] + [own]),
        CudaInfo(problem = "".join(problems[:1]), uses = depset(uses, transitive = [info.uses for info in below])),
    ]

def _cuda_component_impl(ctx):
    release, library = ctx.attr.release[CudaReleaseInfo], ctx.attr.library
    if not release.version:
        return merged(ctx, [], problem = release.problem)
    if not library:
        return merged(ctx, [], problem = "CUDA is supported only for Linux on x86_64 and aarch64. For this platform, pass --@rules_ml_wheel//rules/settings:cuda_version=none.")
    files = [lib.dynamic_library for item in library[CcInfo].linking_context.linker_inputs.to_list() for lib in item.libraries]
    uses = [cuda_use(release.version, libraries = {file.basename: ctx.attr.version for file in files})] if files else []
    return merged(ctx, [library] + ctx.attr.deps, uses = uses)

cuda_component = rule(
    implementation = _cuda_component_impl,
    doc = "A library of the chosen release. It is empty if CUDA is turned off.",
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "is_optional": attr.bool(),
        "library": attr.label(providers = [CcInfo]),
        "release": attr.label(providers = [CudaReleaseInfo]),
        "version": attr.string(doc = "That of its pip package."),
    },
    provides = [CcInfo],
)

def _cuda_compiler_impl(ctx):
    found = [file for file in ctx.files.srcs if file.path.endswith("/bin/nvcc")]
    return [ctx.attr.release[CudaReleaseInfo], CudaCompilerInfo(files = depset(ctx.files.srcs), nvcc = found[0] if found else None)]

cuda_compiler = rule(
    implementation = _cuda_compiler_impl,
    attrs = {"release": attr.label(providers = [CudaReleaseInfo]), "srcs": attr.label_list(cfg = "exec")},
)
