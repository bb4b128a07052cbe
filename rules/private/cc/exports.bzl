"""What a shared object exports: the patterns for `exports`, and the version script."""

load("//rules/private:names.bzl", "is_made_of")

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
    lines = [("    extern \"C++\" { %s; };" if _is_demangled(text) else "    %s;") % text for text in patterns]
    return "\n".join(["{"] + (["  global:"] + lines if lines else []) + ["  local: *;", "};", ""])

def _is_demangled(pattern):
    return "::" in pattern or "for?" in pattern or "?to?" in pattern
