"""The rules of `@torch` that depend on the stable ABI and on CUDA."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//rules/private:version.bzl", "release_numbers")
load("//rules/private/abi:names.bzl", "cuda_conflict", "cuda_major")
load("//rules/private/gpu:providers.bzl", "GpuInfo", "forwarded")
load("//rules/private/gpu/cuda:toolkit.bzl", "CudaReleaseInfo")
load(":framework.bzl", "torch_info")

# The generated repository loads this.
visibility("public")

_STABLE_ABI = {"_stable_abi": attr.label(default = "//rules/private/abi:stable_abi")}

def _torch_framework_impl(ctx):
    text, defines = ctx.attr._stable_abi[BuildSettingInfo].value, []
    if text:
        numbers = release_numbers(text) or []
        if len(numbers) != 2 or numbers < [2, 9]:
            fail("`stable_abi` is %r. Use the oldest torch to run on, as two numbers: 2.9 or later." % text)
        defines = ["TORCH_TARGET_VERSION=0x0%x" % (numbers[0] << 56 | numbers[1] << 48)]
    return [CcInfo(compilation_context = cc_common.create_compilation_context(defines = depset(defines))), torch_info(text)]

torch_framework = rule(
    implementation = _torch_framework_impl,
    doc = "torch's FrameworkInfo, and the macro with which its headers offer only the stable ABI.",
    attrs = _STABLE_ABI,
    provides = [CcInfo],
)

def _problem(torch, cuda):
    release, _, build = torch.partition("+")
    if not build:
        return "CUDA code needs a CUDA build of torch, and %s does not name its build. Add build = \"cu%s\" to its torch.release." % (release, cuda.replace(".", ""))
    if not cuda_major(torch):
        return ("CUDA code needs a CUDA build of torch, and %s is the %s build. Declare it with build = \"cu%s\", " % (release, build, cuda.replace(".", "")) +
                "or leave CUDA out with --@rules_ml_wheel//rules/settings:cuda_version=none.")
    return cuda_conflict(torch, cuda)

def _cuda_fitness_impl(ctx):
    torch, cuda = ctx.attr.torch[config_common.FeatureFlagInfo].value, ctx.attr.cuda[CudaReleaseInfo]
    is_wanted = cuda.version and torch
    problem = _problem(torch, cuda.version) if is_wanted else cuda.problem
    return [config_common.FeatureFlagInfo(value = "fits" if is_wanted and not problem else ""), GpuInfo(problem = problem, uses = depset())]

cuda_fitness = rule(
    implementation = _cuda_fitness_impl,
    doc = "Whether the chosen torch and CUDA go together: to select on, and as the reason why not.",
    attrs = {"cuda": attr.label(providers = [CudaReleaseInfo]), "torch": attr.label()},
)

def _torch_cuda_impl(ctx):
    fitness = ctx.attr.fitness

    # Without it, the stable ABI's headers do not declare their CUDA functions.
    needs_macro = fitness[config_common.FeatureFlagInfo].value and ctx.attr._stable_abi[BuildSettingInfo].value
    return forwarded(ctx, ctx.attr.deps, defines = ["USE_CUDA"] if needs_macro else [], is_optional = ctx.attr.is_optional, problem = fitness[GpuInfo].problem)

torch_cuda = rule(
    implementation = _torch_cuda_impl,
    attrs = _STABLE_ABI | {
        "deps": attr.label_list(providers = [CcInfo]),
        "fitness": attr.label(providers = [GpuInfo]),
        "is_optional": attr.bool(),
    },
    provides = [CcInfo],
)
