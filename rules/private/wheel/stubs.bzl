"""`ml_stubs`, and the place of its files in a wheel."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@bazel_skylib//lib:shell.bzl", "shell")
load("@rules_python//python:defs.bzl", "PyInfo")
load("//rules/private:macros.bzl", "COMMON", "helper_kwargs", "helper_name", "omit", "pick")
load("//rules/private:names.bzl", "matches", "repository_path")
load("//rules/private:providers.bzl", "MlNativeInfo")
load("//rules/private/python:interpreter.bzl", "InterpreterInfo")
load("//rules/private/tool:actions.bzl", "TOOL_ATTRS", "run_action")
load(":member_paths.bzl", "module_key")
load(":transitions.bzl", "on_host")

visibility("//rules/...")

StubsInfo = provider(
    doc = "Stubs that do not know their package yet.",
    fields = {
        "generated": "File: the folder that the generator wrote",
        "module": "File that Python imports: the extension, or its loader module",
    },
)

_SCRIPT = """\
#!/bin/sh
output="$PWD/$1"
cd "$0.runfiles"/{workspace} && exec {command} "$output"
"""

def _module_file(target):
    natives = target[MlNativeInfo].files.to_list() if MlNativeInfo in target else []
    loaders = {file: None for native in natives if native.kind == "extension" for file in native.loaders}.keys()
    files = loaders or [file for file in target[DefaultInfo].files.to_list() if file.extension == "so"]
    if len(files) != 1 or any([native.kind != "extension" for native in natives]):
        fail("`extension` is %s. Name a target that gives one extension module, such as an `ml_extension` or a `pybind_extension`." % target.label)
    return files[0]

def _generator_impl(ctx):
    python, targets = ctx.attr._python[InterpreterInfo], [ctx.attr.extension] + ctx.attr.deps
    if not python.executable:
        fail("`python` is %r, and rules_python has no toolchain for it. Register one, since the generator imports the extension." % ctx.attr.python)
    is_file = type(python.executable) == "File"
    infos = [target[PyInfo] for target in targets + [ctx.attr._generators] if PyInfo in target]
    roots = [".", ".."] + ["../" + root for root in depset(transitive = [info.imports for info in infos]).to_list()]
    module = _module_file(ctx.attr.extension)
    interpreter = "./" + python.executable.short_path if is_file else python.executable
    words = ["env", "PYTHONPATH=" + ":".join(roots), interpreter, "-S", "-B", "-Xutf8", ctx.file._main.short_path, ctx.attr.generator, paths.normalize(paths.join(ctx.workspace_name, module.short_path))]
    script = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.write(script, _SCRIPT.format(command = " ".join([shell.quote(word) for word in words]), workspace = shell.quote(ctx.workspace_name)), is_executable = True)
    runfiles = ctx.runfiles(
        [ctx.file._main] + ([python.executable] if is_file else []),
        transitive_files = depset(transitive = [python.files] + [info.transitive_sources for info in infos] + [target[DefaultInfo].files for target in targets]),
    ).merge_all([target[DefaultInfo].default_runfiles for target in targets + [ctx.attr._generators]])
    return [DefaultInfo(executable = script, runfiles = runfiles), StubsInfo(module = module)]

_generator = rule(
    implementation = _generator_impl,
    attrs = {
        "deps": attr.label_list(doc = "The Python libraries that the module imports as it loads, such as numpy or torch.", providers = [PyInfo]),
        "extension": attr.label(doc = "The extension, whichever macro made it.", allow_files = True, mandatory = True),
        "generator": attr.string(doc = "Whose stub generator to run: `nanobind` or `pybind11`.", mandatory = True, values = ["nanobind", "pybind11"]),
        "python": attr.string(doc = "The Python to import it with, such as `3.12`, if the default one is too old for it."),
        "_generators": attr.label(default = "@ml_wheel_stub_generators//:py"),
        "_main": attr.label(allow_single_file = True, default = "//tools/mlwheel:frontends/run/generate_stubs.py"),
        "_python": attr.label(default = "//rules/private/python:current"),
    },
    executable = True,
)

def _ml_stubs_impl(ctx):
    generated = ctx.actions.declare_directory(helper_name(ctx.label.name, "generated"))
    module = ctx.attr.generator[StubsInfo].module
    ctx.actions.run(
        arguments = [generated.path],
        executable = ctx.attr.generator[DefaultInfo].files_to_run,
        mnemonic = "MlWheelGenerateStubs",
        outputs = [generated],
        progress_message = "Generating the stubs of " + module.short_path,
        toolchain = None,
        use_default_shell_env = True,
    )
    stubs = StubsInfo(generated = generated, module = module)
    folder = _in_package(ctx, ctx.label.name, stubs, paths.dirname(repository_path(module)))
    return [DefaultInfo(files = depset([folder])), PyInfo(transitive_sources = depset()), stubs]

_ml_stubs = rule(
    implementation = _ml_stubs_impl,
    attrs = TOOL_ATTRS | {"generator": attr.label(cfg = "target", executable = True), "python": attr.string()},
    cfg = on_host,
)

DOCUMENTED = struct(generator = _generator)

def ml_stubs(name, **kwargs):
    """Makes an extension's .pyi files. A wheel that has this target below its `deps` puts them beside the extension, and adds `py.typed`.

    The generator imports a build of the extension for the host and the default Python. All Pythons and platforms of a matrix share that one run.

    Args:
      name: The target's name, and that of the folder which it writes.
      **kwargs: The attributes below.
    """
    generator = helper_name(name, "generator")
    _generator(name = generator, **(omit(kwargs, COMMON) | helper_kwargs(kwargs)))
    _ml_stubs(name = name, generator = generator, **pick(kwargs, COMMON + ["python"]))

def _in_package(ctx, name, stubs, folder):
    output = ctx.actions.declare_directory(name)
    run_action(
        ctx,
        "stubs",
        request_name = helper_name(name, "request"),
        request = {"generated": stubs.generated.path, "output": output.path, "package": folder.replace("/", ".")},
        inputs = [stubs.generated],
        outputs = [output],
        progress_message = "Naming the package in the stubs of " + stubs.module.short_path,
    )
    return output

def stub_entries(ctx, all_stubs, entries):
    """Puts stubs beside their extensions, wherever the wheel has those.

    Args:
      ctx: The context of a rule with `PLACEMENT_ATTRS` and `TOOL_ATTRS`.
      all_stubs: A list of StubsInfo.
      entries: The wheel's other entries.

    Returns:
      A struct of more `entries`, and the paths of the `markers` that PEP 561 wants and that the wheel lacks.
    """
    if not all_stubs:
        return struct(entries = [], markers = [])
    folders, members = {}, {entry.member: None for entry in entries}
    for entry in [entry for entry in entries if entry.native]:
        binary = [entry.native.binary.file] if entry.native.binary else []
        for file in [entry.file] + list(entry.native.loaders) + binary:
            folders[module_key(file.owner.workspace_name, repository_path(file))] = paths.dirname(entry.member)
    added, markers = [], {}
    for index, stubs in enumerate(all_stubs):
        folder = folders.get(module_key(stubs.module.owner.workspace_name, repository_path(stubs.module)))
        if folder == None and stubs in [dep[StubsInfo] for dep in ctx.attr.deps if StubsInfo in dep]:
            fail("The wheel has the stubs of %s, and not that extension. Add it to `deps`, or leave %s out." % (stubs.module.owner, stubs.generated.owner))
        if folder == None:
            continue
        written = paths.join(folder, stubs.module.basename.partition(".")[0] + ".pyi")
        if written in members:
            fail("The wheel has both %s and the stubs that %s makes. Leave one out." % (written, stubs.generated.owner))
        file = _in_package(ctx, "%s/stubs_%d" % (ctx.label.name, index), stubs, folder)
        added.append(struct(file = file, member = folder, native = None, source = repository_path(file)))
        if folder:
            markers[_marker(folder, members)] = None
    return struct(entries = added, markers = [marker for marker in markers if marker not in members and not matches(marker, ctx.attr.exclude)])

def _marker(folder, members):
    """It goes into the outermost package that is not a namespace, unless the way there has one."""
    parts = folder.split("/")
    above = ["/".join(parts[:count + 1]) for count in range(len(parts))]
    return ([path for name in ("py.typed", "__init__.py") for path in above if path + "/" + name in members] + [folder])[0] + "/py.typed"
