"""What to tell each system's linker: the file's own name, its entry point and its exports."""

load("//rules/private:macros.bzl", "helper_name")
load("//rules/private:systems.bzl", "MACOS", "WINDOWS", "has_constraint")
load("//rules/private/tool:actions.bzl", "run_action")
load(":exports.bzl", "version_script")
load(":libraries.bzl", "archives_request", "is_enabled", "is_msvc_style", "link_flags")

visibility("private")

LINKER_ATTRS = {
    "win_def_file": attr.label(doc = "For Windows, a .def file that takes the place of `exports`.", allow_single_file = [".def"]),
    "_aarch64": attr.label(default = "@platforms//cpu:aarch64"),
}

def has_own_export_list(ctx, system, flags):
    """Whether the user has given the linker one. It would refuse a second, or ignore the first."""
    if system == WINDOWS:
        return bool(ctx.files.win_def_file) or any([flag.lower().startswith(("/def:", "-def:")) or flag.lower().endswith(".def") for flag in flags])
    return any([("exported_symbol" if system == MACOS else "-version-script") in flag for flag in flags])

def linker_options(ctx, cc, system, *, soname, entry_point, patterns, linker_inputs):
    """Chooses the flags, and declares the files that they name.

    Args:
      ctx: The context of a rule with `LINKER_ATTRS` and `TOOL_ATTRS`.
      cc: The result of `configure`.
      system: The result of `other_system`.
      soname: The name by which other files are to need this one.
      entry_point: An extension's, or "".
      patterns: The result of `export_patterns`, or None if the user has a list of their own.
      linker_inputs: Those whose symbols it may export.

    Returns:
      A struct of the `name` for `cc_common.link`, the `flags`, the Files that they read as `inputs`,
      and as `outputs`, the import library if the toolchain makes none.
    """
    job = struct(entry_point = entry_point, linker_inputs = linker_inputs, patterns = patterns, soname = soname, system = system)
    return {MACOS: _for_macos, WINDOWS: _for_windows}.get(system, _for_elf)(ctx, cc, job)

def _options(ctx, flags, inputs, outputs = [], subpath = ""):
    return struct(flags = flags, inputs = inputs, name = helper_name(ctx.label.name, "linked") + subpath, outputs = outputs)

def _for_elf(ctx, _cc, job):
    # Without a SONAME, gold records the output's path in bazel-out.
    flags, scripts = ["-Wl,-soname," + job.soname], []
    if job.entry_point:
        # It may be in a dependency's archive, where nothing else refers to it.
        flags.append("-Wl,--undefined=" + job.entry_point)
    if job.patterns != None:
        scripts.append(ctx.actions.declare_file(ctx.label.name + ".lds"))

        # As a glob, a missing entry point is left to `check_exports`, which can say more than the linker.
        ctx.actions.write(scripts[0], version_script(["[%s]%s" % (text[0], text[1:]) if text == job.entry_point else text for text in job.patterns]))
        flags += ["-Wl,--version-script=" + scripts[0].path, "-Wl,--no-undefined-version"]
    return _options(ctx, flags, scripts)

def _for_macos(ctx, _cc, job):
    flags = [
        "-Wl,-install_name,@rpath/" + job.soname,
        # In a wheel, the libraries that it needs get longer names.
        "-Wl,-headerpad_max_install_names",
        # The interpreter has Python's symbols. The audit refuses any other that is left so.
        "-Wl,-undefined,dynamic_lookup",
    ]
    if job.entry_point:
        flags.append("-Wl,-u,_" + job.entry_point)
    if job.patterns == None or "*" in job.patterns:
        return _options(ctx, flags, [])
    listing = _export_list(ctx, job, "exports.txt", "_%s\n" % job.entry_point)
    return _options(ctx, flags + ["-Wl,-exported_symbols_list," + listing.path], [listing])

def _for_windows(ctx, cc, job):
    inputs = ctx.files.win_def_file
    if job.patterns != None:
        inputs = [_export_list(ctx, job, "exports.def", "EXPORTS\n%s\n" % job.entry_point)]

    # Both styles of linker write the time, unless they are told not to.
    if is_msvc_style(cc):
        flags = ["/Brepro"] + ["/DEF:" + file.path for file in inputs]
        if any([flag.upper().startswith("/DEBUG") for flag in link_flags(cc, ctx.fragments.cpp.linkopts)]):
            # Or it records the sandbox's path.
            flags.append("/PDBALTPATH:%_PDB%")
    elif cc.toolchain.target_gnu_system_name.endswith("-msvc"):
        fail("The C++ toolchain targets %s, and its `compiler` is %r. For that target, use one whose `compiler` is clang-cl or msvc-cl." % (
            cc.toolchain.target_gnu_system_name,
            cc.toolchain.compiler,
        ))
    else:
        # zig writes no time, and refuses the flag.
        flags = [] if "zig" in cc.toolchain.compiler_executable else ["-Wl,--no-insert-timestamp"]
        flags += [file.path for file in inputs] + (["-Wl,-u," + job.entry_point] if job.entry_point else [])
    outputs = []
    if not (job.entry_point or is_enabled(cc, "targets_windows") and is_enabled(cc, "supports_interface_shared_libraries")):
        outputs.append(ctx.actions.declare_file(helper_name(ctx.label.name, "imports.lib")))
        flags.append(("/IMPLIB:" if is_msvc_style(cc) else "-Wl,--out-implib,") + outputs[0].path)

    # MSVC's import library names the DLL as the linker's output is named.
    return _options(ctx, flags, inputs, outputs, subpath = "/" + job.soname.rpartition(".")[0])

def _export_list(ctx, job, role, of_entry_point):
    """These linkers match no demangled names, and Windows' takes no wildcards, so an action spells the list out."""
    output = ctx.actions.declare_file(helper_name(ctx.label.name, role))
    if job.patterns == [job.entry_point]:
        ctx.actions.write(output, of_entry_point)
        return output
    archives = archives_request(job.linker_inputs)
    run_action(
        ctx,
        "export_list",
        request_name = helper_name(ctx.label.name, "exports.request"),
        request = {
            "archives": archives.fields,
            "cpu": "arm64" if has_constraint(ctx, ctx.attr._aarch64) else "x86_64",
            "entry_point": job.entry_point,
            "name": job.soname,
            "output": output.path,
            "patterns": job.patterns,
            "system": job.system,
        },
        inputs = archives.files,
        outputs = [output],
        progress_message = "Listing the exports of %{label}",
    )
    return output
