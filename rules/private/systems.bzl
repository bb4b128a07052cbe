"""The target's operating system, and how it names native files."""

load(":names.bzl", "is_library_name")

visibility("//rules/...")

LINUX = "linux"
MACOS = "macos"
WINDOWS = "windows"

# The systems whose files are not ELF, each with its name in messages.
OTHER_SYSTEMS = {MACOS: "macOS", WINDOWS: "Windows"}

_SYSTEMS = [LINUX, MACOS, WINDOWS]

def constraint(system):
    return Label("@platforms//os:" + system)

SYSTEM_ATTRS = {"_systems": attr.label_list(default = [constraint(system) for system in _SYSTEMS])}

def target_system(ctx):
    """One of the three, or "", for a rule with `SYSTEM_ATTRS`."""
    return "".join([system for system, target in zip(_SYSTEMS, ctx.attr._systems) if has_constraint(ctx, target)])

def other_system(ctx):
    """As `target_system`, and "" wherever files are ELF."""
    return target_system(ctx).replace(LINUX, "")

def has_constraint(ctx, target):
    return ctx.target_platform_has_constraint(target[platform_common.ConstraintValueInfo])

def is_one_of(systems):
    """A value for a bool attribute. That is the only way for a transition to see the target platform."""
    return select({constraint(system): True for system in systems} | {"//conditions:default": False})

def extension_file_name(system, module, is_limited):
    if system == WINDOWS:
        return module + ".pyd"
    return module + (".abi3.so" if is_limited else ".so")

def library_file_name(system, soname):
    """`liba.so.1` is `liba.1.dylib` on macOS and `liba-1.dll` on Windows. Returns "" for what names no library."""
    if system in OTHER_SYSTEMS and not is_library_name(soname):
        return soname if native_kind(system, soname) == "library" else ""
    stem, _, version = soname.rpartition(".so")
    if system == WINDOWS:
        return stem + version.replace(".", "-") + ".dll"
    if system == MACOS:
        return stem + version + ".dylib"
    return soname if soname.endswith(".so") or ".so." in soname else ""

def native_kind(system, name):
    """What a file's name says that it is: "extension", "library" or ""."""
    if system == WINDOWS:
        return {".dll": "library", ".pyd": "extension"}.get(name[-4:].lower(), "")
    if system == MACOS and name.endswith(".dylib"):
        return "library"
    if ".so" in name and is_library_name(name):
        # Python imports only a name that ends in .so. When in doubt, the narrower tag is the safe one.
        return "extension" if name.endswith(".so") else "library"
    return ""

def is_shared_object(name):
    """For the outputs of a rule that links, on any system."""
    return is_library_name(name) or name.endswith((".dll", ".dylib", ".pyd"))
