"""The rule that takes a library's `srcs`, and gives them back with each .cu file compiled."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//rules/private:names.bzl", "NO_RELEASE", "is_made_of")
load("//rules/private:other_flags.bzl", "other_flags", "with_other_flags")
load("//rules/private:systems.bzl", "has_constraint")
load("//rules/private/tool:actions.bzl", "TOOL_ATTRS", "run_action")
load(":architectures.bzl", "chosen_architectures", "number_of")
load(":providers.bzl", "CudaCompilerInfo", "CudaInfo", "CudaReleaseInfo", "CudaSourcesInfo", "cuda_use")
load(":toolkit.bzl", "merged")

visibility("//rules/...")

CUDA_ATTRS = {
    "cuda_archs": attr.string_list(doc = "The GPU code to make of these sources, in place of the flag's: for kernels that only some GPUs have."),
    "nvccopts": attr.string_list(doc = "Options for nvcc, such as `--use_fast_math`. `copts` and `cxxopts` go to the C++ compiler that it drives."),
}

# These make objects that need a device link.
_RELOCATABLE = ["-dc", "--device-c", "-dlto", "-rdc", "--relocatable-device-code"]

# torch's build tools give nvcc these, and its headers count on them.
_FOR_TORCH = ["--expt-relaxed-constexpr"] + [
    "-D__CUDA_NO_%s__" % name
    for name in ["BFLOAT16_CONVERSIONS", "HALF2_OPERATORS", "HALF_CONVERSIONS", "HALF_OPERATORS"]
]

# A .cuh file in `srcs` is an error to some releases of cc_library.
_HEADERS = ["cuh", "h", "hh", "hpp", "hxx", "inc", "inl", "ipp", "tcc"]

def _cuda_sources_impl(ctx):
    release = ctx.attr._compiler[CudaReleaseInfo]
    toolchain = find_cc_toolchain(ctx)

    # clang compiles CUDA by itself, and a project that declares no release has set that up.
    is_ours = release.is_declared or "clang" not in toolchain.compiler
    sources = [file for file in ctx.files.srcs if file.extension == "cu" and is_ours]
    if sources and release.problem:
        fail("`srcs` has %s. %s" % (sources[0].short_path, release.problem))
    others = [file for file in ctx.files.srcs if file not in sources and file.extension != "cuh"]
    headers = CcInfo(compilation_context = cc_common.create_compilation_context(
        headers = depset([file for file in ctx.files.srcs if file.extension in _HEADERS]),
    ))

    deps, uses, objects, recipe = [], [], [], None
    if sources and release.version:
        deps = [ctx.attr._runtime] + ctx.attr.implied_deps
        architectures = chosen_architectures(ctx.attr.cuda_archs or ctx.attr._archs[BuildSettingInfo].value, release.version, has_constraint(ctx, ctx.attr._aarch64))
        uses = [cuda_use(release.version, architectures = architectures, is_special = bool(ctx.attr.cuda_archs))]
    default, linking, cuda = merged(ctx, deps, uses = uses)
    if uses:
        context = cc_common.merge_cc_infos(cc_infos = [ctx.attr.context[CcInfo], linking, headers]).compilation_context
        request = _request(ctx, toolchain, context, uses[0])
        recipe = (sources, json.encode(request).replace(ctx.bin_dir.path, ""), context.headers)
        objects = _shared_objects(ctx, recipe) or _compile(ctx, toolchain, sources, request, context.headers)
    if not others + objects:
        # cc_library refuses a target in `srcs` that has no file.
        others = [ctx.actions.declare_file(ctx.label.name + "/empty.h")]
        ctx.actions.write(others[0], "")
    return [
        DefaultInfo(files = depset(others + objects), runfiles = default.default_runfiles.merge_all([src[DefaultInfo].default_runfiles for src in ctx.attr.srcs])),
        cc_common.merge_cc_infos(direct_cc_infos = [linking, headers]),
        cuda,
        CudaSourcesInfo(objects = objects, recipe = recipe, sources = sources),
    ]

def _shared_objects(ctx, recipe):
    """Those of the configuration without a framework release, if it compiles the same files in the same way."""
    for target in ctx.attr._without_release or []:
        other = target[CudaSourcesInfo]
        if other.recipe and other.recipe[:2] == recipe[:2] and other.recipe[2].to_list() == recipe[2].to_list():
            return other.objects
    return None

def _request(ctx, toolchain, context, use):
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features,
    )
    action = {"action_name": ACTION_NAMES.cpp_compile, "feature_configuration": features}
    variables = cc_common.create_compile_variables(
        cc_toolchain = toolchain,
        feature_configuration = features,
        include_directories = context.includes,
        preprocessor_defines = depset(transitive = [context.defines, ctx.attr.context[CcInfo].compilation_context.local_defines]),
        quote_include_directories = context.quote_includes,
        system_include_directories = depset(transitive = [context.system_includes, getattr(context, "external_includes", depset())]),
        use_pic = True,
        user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts + _words(ctx, "copts") + _words(ctx, "cxxopts"),
    )
    options = _words(ctx, "nvccopts")
    for option, after in zip(options, options[1:] + [""]):
        name, _, value = option.partition("=")
        if name in _RELOCATABLE and (value or after) != "false":
            fail("`nvccopts` has %s, and relocatable device code is not supported. Build that library with rules_cuda, and put it in `deps`." % option)
    host_options = list(cc_common.get_memory_inefficient_command_line(variables = variables, **action))
    uses_torch = any([option.endswith("/torch/include") for option in host_options])
    return {
        "architectures": [(name, "compute_" + number_of(name)) for name in use.architectures],
        "compiler": cc_common.get_tool_for_action(**action),
        "environment": cc_common.get_environment_variables(variables = variables, **action),
        "host_options": host_options,
        "options": _FOR_TORCH + options if uses_torch else options,
        "release": use.release,
    }

def _words(ctx, attribute):
    """As cc_library reads its `copts`."""
    targets = depset(ctx.attr.additional_compiler_inputs).to_list()
    texts = [ctx.expand_make_variables(attribute, ctx.expand_location(text, targets), {}) for text in getattr(ctx.attr, attribute)]
    return texts if "no_copts_tokenization" in ctx.features else [word for text in texts for word in ctx.tokenize(text)]

def _compile(ctx, toolchain, sources, request, headers):
    compiler = ctx.attr._compiler[CudaCompilerInfo]
    if not compiler.nvcc:
        fail("nvcc runs only on Linux, on x86_64 or aarch64, and the execution platform is neither.")
    listing = ctx.actions.declare_file(ctx.label.name + "/headers.txt")
    ctx.actions.write(listing, ctx.actions.args().set_param_file_format("multiline").add_all(headers, expand_directories = False))
    objects = []
    for source in sources:
        # nvcc puts the name into shell commands, and splits its own options at commas.
        if not is_made_of(source.path, "_./+-~=@"):
            fail("`srcs` has %r, a path that nvcc cannot take. Use ASCII letters, digits and _ . + - in it." % source.short_path)
        name = "%s/%x/%s" % (ctx.label.name, hash(source.short_path) & 0xFFFFFFFF, source.basename)
        output, unused = ctx.actions.declare_file(name + ".o"), ctx.actions.declare_file(name + ".unused")
        run_action(
            ctx,
            "nvcc",
            request_name = name + ".request",
            request = request | {
                "headers": listing.path,
                "name": source.short_path,
                "nvcc": compiler.nvcc.path,
                "output": output.path,
                "seed": "%s/%s %s" % (ctx.label.package, ctx.label.name, source.short_path),
                "source": source.path,
                "unused": unused.path,
            },
            inputs = [source, listing] + ctx.files.additional_compiler_inputs,
            outputs = [output, unused],
            progress_message = "Compiling " + source.short_path,
            sandboxed = True,
            tools = [headers, compiler.files, toolchain.all_files],
            unused_inputs_list = unused,
        )
        objects.append(output)
    return objects

_RELEASE_SETTINGS = {
    str(Label("//rules/private/abi:limited_api")): "",
    str(Label("//rules/private/abi:stable_abi")): "",
    # `@torch` is empty there, so that code which uses torch gets another recipe, and nothing is fetched for it.
    str(Label("//rules/settings:abi")): NO_RELEASE,
}

cuda_sources = rule(
    implementation = _cuda_sources_impl,
    attrs = CUDA_ATTRS | TOOL_ATTRS | {
        "additional_compiler_inputs": attr.label_list(allow_files = True),
        # A library with the same headers, macros and dependencies.
        "context": attr.label(providers = [CcInfo]),
        "copts": attr.string_list(),
        "cxxopts": attr.string_list(),
        # Libraries that count only if there is CUDA code.
        "implied_deps": attr.label_list(providers = [CcInfo, CudaInfo]),
        "is_optional": attr.bool(),
        "srcs": attr.label_list(allow_files = True),
        # The label of a target like this one.
        "shared_objects": attr.string(),
        "_aarch64": attr.label(default = "@platforms//cpu:aarch64"),
        "_archs": attr.label(default = "//rules/settings:cuda_archs"),
        "_compiler": attr.label(default = "@ml_wheel_cuda//:compiler"),
        "_runtime": attr.label(default = "@ml_wheel_cuda//:optional_runtime"),
        # Private, so that Bazel runs no validation below it: those would build libraries without their torch.
        "_without_release": attr.label(
            default = lambda shared_objects: Label(shared_objects) if shared_objects else None,
            cfg = with_other_flags(lambda settings, _: other_flags(settings, _RELEASE_SETTINGS, release = ""), ["release"], inputs = [], outputs = _RELEASE_SETTINGS.keys()),
        ),
    },
    fragments = ["cpp"],
    toolchains = use_cc_toolchain(mandatory = True),
)
