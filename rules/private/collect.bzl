"""Gathers what the targets below a wheel know about their native files."""

load("@rules_cc//cc:defs.bzl", "CcInfo")
load(":providers.bzl", "MlNativeInfo", "native_file")

visibility("private")

CollectedInfo = provider(
    doc = "Facts about files. Whether a file is shipped is decided elsewhere.",
    fields = {"linker_inputs": "depset of LinkerInput", "natives": "depset of `native_file` structs"},
)

_EDGES = ["data", "deps", "dynamic_deps", "implementation_deps", "library", "preload", "src", "srcs", "variant"]
_COMPILED_BINARIES = ["cc_binary", "go_binary", "rust_binary"]

def is_library_name(name):
    """`a.so` and `a.so.1.2`, but not `a.so.txt`."""
    _, so, version = name.rpartition(".so")
    return so != "" and (version == "" or version.startswith(".") and not version.strip(".0123456789"))

def _collect_impl(target, ctx):
    below = []
    for edge in _EDGES:
        deps = getattr(ctx.rule.attr, edge, None)
        for dep in deps if type(deps) == "list" else [deps]:
            if type(dep) == "Target" and CollectedInfo in dep:
                below.append(dep[CollectedInfo])

    programs = []
    if ctx.rule.kind in _COMPILED_BINARIES:
        file = target[DefaultInfo].files_to_run.executable
        if file and not is_library_name(file.basename):
            programs.append(native_file(file, kind = "program"))
    linker_inputs = [target[CcInfo].linking_context.linker_inputs] if CcInfo in target else []
    natives = [target[MlNativeInfo].files] if MlNativeInfo in target else []
    return [CollectedInfo(
        linker_inputs = depset(transitive = linker_inputs + [info.linker_inputs for info in below]),
        natives = depset(programs, transitive = natives + [info.natives for info in below]),
    )]

collect = aspect(implementation = _collect_impl, attr_aspects = _EDGES)
