"""A pinned pip package: a repository for each Python and CPU, and the hub that selects among them."""

load("//rules/private:macros.bzl", "omit", "pick")
load("//rules/private:names.bzl", "normalize_name")
load("//rules/private:systems.bzl", "OTHER_SYSTEMS", "constraint")
load("//rules/private:version.bzl", "normalize_version")
load("//rules/private/frameworks/torch:repository.bzl", "shipped_build")
load("//rules/private/python:platforms.bzl", "CPUS", "PYTHONS", "condition")
load(":host.bzl", "read_text")
load(":hub.bzl", "aliases")
load(":pins.bzl", "build_options", "is_pure", "is_sdist", "is_shipped", "of_build", "pin_command", "pin_key", "read_pins", "suits")
load(":pip.bzl", "local_source", "pip_repository")
load(":shared_headers.bzl", "first_python_aliases")

visibility("//rules/...")

_ALWAYS = "//conditions:default"

_TARGETS = {"%s_%s" % (python, cpu): (python, cpu) for python in PYTHONS for cpu in CPUS}

_ONLY_ON = "The actions of rules_ml_wheel run only on Linux, on %s. Wheels for Windows and macOS are cross-built there."
_NOT_ELSEWHERE = "%s has native code, and such a package can be pinned only for Linux so far. The target is Windows or macOS."
_ONLY_LINUX = """alias(name = "_only_linux", actual = select({"@platforms//:incompatible": ":none"}, no_match_error = %s), tags = ["manual"])"""

def pip_package(name, distribution = "", version = "", version_file = None, pins = None, path = "", path_env = "", includes = [], **contents):
    """Declares one release of a package. The arguments are the attributes of `pip.package`."""
    if version and version_file or not (version or version_file or path):
        fail("pip.package %s: set one of `version` and `version_file`." % name)
    if contents.get("cxx_abi_library") and contents["cxx_abi_library"] not in contents.get("libraries", []):
        fail("pip.package %s: `cxx_abi_library` is %r, which is not one of `libraries`." % (name, contents["cxx_abi_library"]))
    for_hub = pick(contents, ["more_targets", "torch_build"]) | {"has_headers": bool(includes)}
    contents = omit(contents, ["more_targets"]) | {"import_name": normalize_name(distribution or name), "includes": [folder.rstrip("/") for folder in includes]}
    pip_repository(name = name + "_local", path = path, path_env = path_env, **contents)
    _declare_downloads(name, contents)
    _hub(name = name, distribution = distribution or name, hub_name = name, path = path, path_env = path_env, pins = pins, version = version, version_file = version_file, **for_hub)

def pip_packages(name, pins, **contents):
    """Declares one repository for all the releases of a pin file. A Python gets those that have a wheel for it."""
    _declare_downloads(name, contents)
    _hub(name = name, hub_name = name, pins = pins)

def _declare_downloads(name, contents):
    pip_repository(name = name + "_any", hub_file = "any", **contents)
    for target, (python, cpu) in _TARGETS.items():
        pip_repository(name = "%s_%s" % (name, target), cpu = cpu, hub_file = target, python = python, **contents)

def _version(rctx):
    name, file = rctx.attr.hub_name, rctx.attr.version_file
    text = read_text(rctx, file) if file else rctx.attr.version
    if text == None:
        fail("pip.package %s: `version_file` is %s, which does not exist." % (name, file))
    if (text or file) and not normalize_version(text):
        fail("pip.package %s: %s is %r, and must be one PEP 440 version, such as 1.2.0." % (name, file or "`version`", text))
    return normalize_version(text) or ""

def _wheels(pins, is_wanted):
    kept = {key: {file: digest for file, digest in files.items() if not is_sdist(file) and is_wanted(file)} for key, files in pins.items()}
    return {key: files for key, files in kept.items() if files}

def _only_build(attr, key, pins, cpu):
    files = of_build(pins[key], attr.torch_build, may_be_unlabelled = attr.torch_build == shipped_build(attr.version, cpu) or not is_shipped(attr.pins))
    return {key: files} if files else {}

def _no_pin(attr, key):
    what, options = ("the %s build of %s" % (attr.torch_build, key), build_options(attr.torch_build)) if attr.torch_build else (key, "")
    text = "%s has no pin for the target's Python and CPU. Run this, with --python and --cpu if they are not the host's: %s" % (what, pin_command(attr.pins, key + options))
    return text if attr.pins and not is_shipped(attr.pins) else text + " Then name that FILE in `pins`."

def _hub_impl(rctx):
    attr, version = rctx.attr, _version(rctx)
    key = pin_key(attr.distribution, version)
    pins = {other: files for other, files in read_pins(rctx, attr.pins).items() if other == key or not attr.distribution}
    is_portable = not _wheels(pins, lambda file: not is_pure(file))

    # Each repository reads only its own pins, from a file here, so that pinning more fetches nothing again.
    shares = {"any": (_ALWAYS, _wheels(pins, lambda _: is_portable))}
    for target, (python, cpu) in _TARGETS.items():
        suitable = _wheels(pins, lambda file: not is_portable and suits(file, python, cpu))
        shares[target] = (str(condition(python, cpu)), _only_build(attr, key, suitable, cpu) if attr.torch_build and suitable else suitable)
    for target, (_, share) in shares.items():
        rctx.file(target + ".json", json.encode(share), executable = False)

    repositories = {when: "%s_%s" % (attr.hub_name, target) for target, (when, share) in shares.items() if share}
    if local_source(rctx, attr.path, attr.path_env):
        repositories = {_ALWAYS: attr.hub_name + "_local"}
    pinned = {pair: repositories[shares[target][0]] for target, pair in _TARGETS.items() if shares[target][0] in repositories}
    no_match = _no_pin(attr, key) if attr.distribution else _ONLY_ON % " or ".join(CPUS)
    elsewhere = {} if _ALWAYS in repositories or not pins else {str(constraint(system)): ":_only_linux" for system in OTHER_SYSTEMS}
    refusal = _ONLY_LINUX % repr(_NOT_ELSEWHERE % attr.distribution if attr.distribution else no_match)
    first = first_python_aliases(pinned) if attr.has_headers else ""
    rctx.file("BUILD.bazel", first + refusal + aliases(attr.hub_name, repositories, no_match, elsewhere, attr.more_targets))
    rctx.file("version.bzl", "VERSION = %r\n" % version)

_hub = repository_rule(
    implementation = _hub_impl,
    attrs = {
        "distribution": attr.string(doc = "Empty stands for all that are pinned."),
        "has_headers": attr.bool(),
        "hub_name": attr.string(),
        "more_targets": attr.string_list(doc = "Those that a `cc_template` adds."),
        "path": attr.string(),
        "path_env": attr.string(),
        "pins": attr.label(),
        "torch_build": attr.string(),
        "version": attr.string(),
        "version_file": attr.label(),
    },
)
