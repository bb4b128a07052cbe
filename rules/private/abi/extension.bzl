"""`ml_abi_extension`, and the parts of it that a rule for one framework reuses."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//rules/private:macros.bzl", "COMMON", "helper_kwargs", "helper_name", "omit", "pick")
load("//rules/private:names.bzl", "is_made_of", "relative_path")
load("//rules/private:providers.bzl", "MlNativeInfo", "native_file")
load("//rules/private:systems.bzl", "LINUX", "extension_file_name", "is_shared_object")
load("//rules/private:version.bzl", "release_numbers")
load("//rules/private/cc:extension.bzl", "BINARY_FLAG", "ExtensionInfo", "PYTHON_ATTRS", "declare_extension", "python_info")
load("//rules/private/cc:libraries.bzl", "archive_of")
load("//rules/private/cc:link.bzl", "data_runfiles")
load("//rules/private/cc:transitions.bzl", "into_variants")
load("//rules/private/frameworks:providers.bzl", "FrameworkInfo")
load("//rules/private/python:limited_api.bzl", "LIMITED_API_ATTR")
load("//rules/private/wheel:relink.bzl", "NEEDED_ATTRS", "check_needed")
load(":names.bzl", "abi_suffix", "expand_abi", "requirement")
load(":transitions.bzl", "release_split")

visibility("//rules/...")

def variant_attrs(split):
    """The attributes of a rule that builds its `variant` under the given split transition."""
    return PYTHON_ATTRS | NEEDED_ATTRS | {
        "audit_libraries": attr.label_list(
            doc = """Shared libraries, chosen for each release, that another package loads and that define some of a variant's symbols.

The audit looks the symbols up in them. They are neither linked nor shipped.""",
            allow_files = True,
            cfg = split,
        ),
        "fallback": attr.bool(
            doc = """Whether a release with no variant gets the newest older one, instead of an ImportError.

A module built for another release can import and then compute wrong results.""",
        ),
        "preload": attr.label_list(
            doc = "Shared libraries, built for each release, that the loader module opens before the variant.",
            allow_files = True,
            cfg = split,
        ),
        "preload_modules": attr.string_list(
            doc = "Modules that the loader module imports first, such as one that opens a library which the variant needs.",
        ),
        "variant": attr.label(cfg = split, providers = [ExtensionInfo]),
        "_loader": attr.label(default = ":loader.py.tpl", allow_single_file = True),
    }

def declare_variants(split_rule, split_attrs, name, kwargs, gpu_deps = []):
    """Declares the extension, and the rule that builds it for each release."""
    own = COMMON + split_attrs.keys()
    variant = helper_name(name, "variant")
    has_binary = bool(kwargs.get("binary"))
    naming = {"is_variant": True, "module_name": kwargs.get("module_name") or ("" if has_binary else paths.basename(name))}
    declare_extension(variant, omit(kwargs, own) | helper_kwargs(kwargs) | naming, gpu_deps, name)
    split_rule(name = name, has_binary = has_binary, variant = variant, **pick(kwargs, own))

def variant_providers(ctx, framework, *, has_loader = True, is_module = True, stable_abi = ""):
    """Names the variants, and writes their loader module.

    Args:
      ctx: The context of a rule with `variant_attrs`.
      framework: Its FrameworkInfo.
      has_loader: Whether there may be a loader module. If not, there is one variant, under the module's own name.
      is_module: Whether the variants are Python modules. Otherwise the framework's hooks load them.
      stable_abi: If there is one variant, for this release and all later ones: that release.

    Returns:
      The rule's providers.
    """
    check_needed(ctx.attr)
    stem = ctx.split_attr.variant.values()[0][ExtensionInfo].module
    folder = paths.dirname(ctx.label.name)
    abis = sorted(ctx.split_attr.variant, key = release_numbers)
    fallback = ctx.attr.fallback or bool(stable_abi)
    needs_loader = has_loader and (not stable_abi or framework.loader_hooks or ctx.attr.preload or ctx.attr.preload_modules)
    loaders = [ctx.actions.declare_file(paths.join(folder, stem + ".py"))] if needs_loader else []

    natives, table, runfiles = [], [], [data_runfiles(ctx)]
    for abi in abis:
        built = ctx.split_attr.variant[abi][ExtensionInfo]
        name = "%s_%s.so" % (stem, "stable" if stable_abi else abi_suffix(abi))
        file = ctx.actions.declare_file(paths.join(folder, name if needs_loader else extension_file_name(LINUX, stem, built.limited_api)))
        ctx.actions.symlink(output = file, target_file = built.file)
        preloaded = [target[DefaultInfo] for target in ctx.split_attr.preload.get(abi, [])]
        preloads = [_library(info) for info in preloaded]
        runfiles += [built.runfiles, ctx.runfiles(preloads)] + [info.default_runfiles for info in preloaded]

        # A wheel has the variant beside its `binary`, and runfiles have it here.
        places = ([built.binary.file] if built.binary else []) + [file]
        table.append([stable_abi or abi, file.basename, [depset([relative_path(library.short_path, place.short_path) for place in places]).to_list() for library in preloads]])
        natives.append(native_file(
            file,
            kind = "extension" if is_module else "library",
            abi = abi,
            exports = built.exports if is_module else [],
            providers = built.libraries + preloads + [library for target in ctx.split_attr.audit_libraries.get(abi, []) for library in _shared_libraries(target)],
            add_needed = [expand_abi(name, abi) for name in ctx.attr.add_needed],
            binary = built.binary,
            layouts = framework.layouts,
            limited_api = built.limited_api,
            loaders = loaders,
            preloads = preloads,
            remove_needed = [expand_abi(name, abi) for name in ctx.attr.remove_needed],
            replace_needed = {expand_abi(old, abi): expand_abi(new, abi) for old, new in ctx.attr.replace_needed.items()},
            requirement = framework.distribution and requirement(framework.distribution, [stable_abi] if stable_abi else abis, framework.significant, fallback),
            stable_abi = stable_abi,
        ))

    for module in [framework.module] + ctx.attr.preload_modules:
        if not is_made_of(module, "_."):
            fail("%r, in `framework` or `preload_modules`, is not the name of a Python module." % module)
    for loader in loaders:
        ctx.actions.expand_template(output = loader, template = ctx.file._loader, substitutions = {
            "%FALLBACK%": repr(fallback),
            "%FRAMEWORK%": json.encode(framework.module),
            "%HOOKS%": framework.loader_hooks,
            "%PRELOAD_MODULES%": json.encode(ctx.attr.preload_modules),
            "%SIGNIFICANT%": str(framework.significant),
            "%VARIANTS%": json.encode_indent(table, indent = "    "),
        })
    files = loaders + [native.file for native in natives]
    return [
        DefaultInfo(files = depset(files), runfiles = ctx.runfiles(files).merge_all(runfiles)),
        MlNativeInfo(files = depset(natives)),
        python_info(ctx, loaders),
    ]

def _library(info):
    files = info.files.to_list()
    if len(files) != 1 or ".so" not in files[0].basename:
        fail("Each target in `preload` must be one shared library, and one has %s. Use `ml_shared_library`." % [f.short_path for f in files])
    return files[0]

def _shared_libraries(target):
    inputs = target[CcInfo].linking_context.linker_inputs.to_list() if CcInfo in target else []
    files = [library.dynamic_library for item in inputs for library in item.libraries if not archive_of(library)]
    files += [file for file in target[DefaultInfo].files.to_list() if is_shared_object(file.basename)]
    if not files:
        fail("`audit_libraries` has %s, which neither is a shared library nor links to one." % target.label)
    return files

def _is_release(abi, significant):
    return len(release_numbers(abi) or []) >= max(significant, 1)

def _ml_abi_extension_impl(ctx):
    if ctx.attr.significant_numbers < 1:
        fail("`significant_numbers` is %d, and must be at least 1." % ctx.attr.significant_numbers)
    if not ctx.attr.abis:
        fail("`abis` is empty. List the releases to build for, such as [\"1.0\", \"1.1\"].")
    for abi in ctx.attr.abis:
        if not _is_release(abi, ctx.attr.significant_numbers):
            fail("`abis` has %r. Use a release of at least %d numbers with dots between." % (abi, ctx.attr.significant_numbers))
    return variant_providers(ctx, FrameworkInfo(distribution = ctx.attr.requires_distribution, module = ctx.attr.framework, significant = ctx.attr.significant_numbers))

_ATTRS = variant_attrs(release_split(lambda _, attr: [abi for abi in attr.abis if _is_release(abi, 1)])) | LIMITED_API_ATTR | {
    "abis": attr.string_list(doc = "The releases to build for. Each is a value of `//rules/settings:abi`.", mandatory = True),
    "framework": attr.string(doc = "The module whose `__version__` chooses the variant.", mandatory = True),
    "requires_distribution": attr.string(doc = "If set, a wheel requires this distribution, within the bundled releases."),
    "significant_numbers": attr.int(doc = "How many leading numbers of the installed release must match a variant's.", default = 2),
}

_ml_abi_extension = rule(implementation = _ml_abi_extension_impl, attrs = _ATTRS | BINARY_FLAG, cfg = into_variants)

DOCUMENTED = struct(variants = _ml_abi_extension)

def ml_abi_extension(name, **kwargs):
    """Builds an extension once for each release of a framework, and a loader module that picks one.

    The outputs are `<name>_1_2_0.so` for each release, and `<name>.py`. Sources and dependencies
    see the release in `//rules/settings:abi`. `{abi}` in a NEEDED edit stands for it, as in `1_2_0`.
    Those edits are made as the variants go into a wheel.

    Args:
      name: The target's name.
      **kwargs: `abis`, `framework`, `requires_distribution`, `significant_numbers`, `fallback`,
        `preload`, `preload_modules`, `audit_libraries`, `add_needed`, `remove_needed`, `replace_needed`,
        and the attributes of `ml_extension`.
    """
    declare_variants(_ml_abi_extension, _ATTRS, name, kwargs)
