"""The providers that pass between the rules."""

visibility("//rules/...")

MlNativeInfo = provider(
    doc = "What `ml_wheel` cannot tell from the names of a target's native files.",
    fields = {"files": "depset of structs that `native_file` made."},
)

MlWheelInfo = provider(
    doc = "A finished wheel.",
    fields = {
        "audit_passed": "File that can be built only if the audit finds no error.",
        "debug_symbols": "Optional: list of folders that hold what stripping removed, in `.build-id`.",
        "identity": "struct of the strings `name`, `version`, `build`, `python`, `abi` and `platform`.",
        "origin": "Optional: a value that is equal for one wheel, whether it is built alone or by a matrix.",
        "wheel": "File: the wheel, under its real name.",
    },
)

MlWheelSetInfo = provider(
    doc = "The wheels of an `ml_wheel_matrix`.",
    fields = {"wheels": "list of `MlWheelInfo`."},
)

def native_file(file, *, kind, exports = [], abi = "", binary = None, loaders = [], providers = [], add_needed = [], remove_needed = [], replace_needed = {}, layouts = [], preloads = [], requirement = "", limited_api = 0, stable_abi = ""):
    """An entry for `MlNativeInfo`.

    Args:
      file: The File.
      kind: "extension" if it is tied to a Python ABI; else "library" or "program".
      exports: If it is known, all that an extension may export, its entry point first.
      abi: The release that it is a variant for.
      binary: Set by a rule with `binary`: the target that it replaces in a wheel.
      loaders: The Files of the Python modules that open it from their own folder.
      providers: The Files of the libraries that are to define its symbols.
      add_needed: NEEDED entries to add in a wheel.
      remove_needed: NEEDED entries to remove in a wheel.
      replace_needed: Maps old NEEDED entries to new ones.
      layouts: Names of built-in layouts that a wheel with this file needs.
      preloads: Files that its loader module opens by their path relative to it.
      requirement: A requirement that a wheel with this file has.
      limited_api: For an extension on Python's limited API, the minor number of the oldest Python that it runs on.
      stable_abi: For a file on torch's stable ABI, the oldest torch that it runs on, such as "2.10".

    Returns:
      A struct that a depset can hold.
    """
    return struct(
        abi = abi,
        add_needed = tuple(add_needed),
        binary = binary,
        exports = tuple(exports),
        providers = tuple(providers),
        file = file,
        kind = kind,
        layouts = tuple(layouts),
        limited_api = limited_api,
        loaders = tuple(loaders),
        preloads = tuple(preloads),
        remove_needed = tuple(remove_needed),
        replace_needed = tuple(replace_needed.items()),
        requirement = requirement,
        stable_abi = stable_abi,
    )
