"""What a shared object exports: the patterns for `exports`, their check, and the version script."""

load("//rules/private:macros.bzl", "helper_name")
load("//rules/private:names.bzl", "is_made_of")
load("//rules/private/tool:actions.bzl", "run_action")

visibility("//rules/...")

# How a demangled name starts if it belongs to a class, a function or a variable. A version script
# takes no space in a pattern, and LLVM words two of these otherwise than GNU.
_BELONGINGS = [
    start.replace(" ", "?")
    for start in [
        "TLS init function for ",
        "VTT for ",
        "construction vtable for ",
        "covariant return thunk to ",
        "guard variable for ",
        "non-virtual thunk to ",
        "reference temporary *for ",
        "thread-local initialization routine for ",
        "typeinfo for ",
        "typeinfo name for ",
        "virtual thunk to ",
        "vtable for ",
    ]
]

def export_patterns(exports):
    """Checks `exports`, and adds what belongs to each C++ name.

    Args:
      exports: The attribute's value.

    Returns:
      A list of globs. One with :: or a ? for a space is for demangled names.
    """
    patterns = list(exports)
    for symbol in exports:
        if not is_made_of(symbol, "_*?:.$"):
            fail("`exports` has %r. Use C names, or C++ names with ::, and * and ? as wildcards, as in \"runtime::*\"." % symbol)
        if "::" in symbol:
            owners = [symbol, symbol.removesuffix("::*")]
            patterns += [start + owner for start in _BELONGINGS for owner in owners] + _templates(symbol)
    return depset(patterns).to_list()

def _templates(symbol):
    """A function template's demangled name starts with its return type, so it goes by the mangled one."""
    parts = symbol.split("::")
    last = parts.pop()
    if not last.endswith("*") or not all([is_made_of(part, "_") for part in parts]):
        return []
    scope = "".join(["%d%s" % (len(part), part) for part in parts])
    names = ["*"] if last == "*" else ["?" + last, "??" + last]
    return [start + scope + name for start in ["_ZN", "_ZNK"] for name in names]

def version_script(patterns):
    """Hidden visibility is not enough: templates of std:: and prebuilt archives escape it."""
    if "*" in patterns:
        return "{ global: *; };\n"
    lines = ["    %s;" % text for text in patterns if not _is_demangled(text)]

    # A glob without :: may be for a C++ function in the global namespace.
    lines += ["    extern \"C++\" { %s; };" % text for text in patterns if _is_demangled(text) or "*" in text and not text.startswith("_Z")]
    return "\n".join(["{"] + (["  global:"] + lines if lines else []) + ["  local: *;", "};", ""])

def _is_demangled(pattern):
    return "::" in pattern or "for?" in pattern or "?to?" in pattern

def check_exports(ctx, file, system, exports, entry_point, advice):
    """Declares the action that finds a missing entry point, or a glob without a symbol, which no linker minds.

    Args:
      ctx: The context of a rule with `TOOL_ATTRS`.
      file: What it has linked.
      system: The target's.
      exports: The attribute's value.
      entry_point: An extension's, or "".
      advice: Sentences for an extension without it.

    Returns:
      A list of Files for the `_validation` output group.
    """
    globs = {text: export_patterns([text]) for text in exports if text != "*"}
    if not (globs or entry_point):
        return []
    output = ctx.actions.declare_file(helper_name(ctx.label.name, "exports.checked"))
    run_action(
        ctx,
        "exports",
        request_name = helper_name(ctx.label.name, "exports.check"),
        request = {"advice": advice, "entry_point": entry_point, "globs": globs, "linked": file.path, "output": output.path, "system": system},
        inputs = [file],
        outputs = [output],
        progress_message = "Checking the exports of %{label}",
    )
    return [output]
