"""A wheel's name, version and tags, checked during analysis because they name the output."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//rules/private:names.bzl", "is_distribution_name", "is_made_of", "normalize_name")
load("//rules/private:version.bzl", "normalize_version", "release_of")

visibility(["//rules/...", "//tests/..."])

IDENTITY_ATTRS = {"_lost_versions": attr.label(default = "@ml_wheel_lost_versions//:lost")}

def expand(ctx, attribute):
    """The attribute's value, with make variables such as $(VERSION) filled in.

    Args:
      ctx: The rule's context.
      attribute: The name of a string attribute.

    Returns:
      The text.
    """
    text = getattr(ctx.attr, attribute)
    if "{" in text:
        fail(("`%s` is %r. Stamp placeholders are not supported, because the file's name is fixed before they are known. " +
              "Load the value from a `version.declare` repository, or use $(NAME) with --define=NAME=...") % (attribute, text))
    return expand_variables(ctx, text)

def expand_variables(ctx, text):
    """Fills in the make variables of `--define` and of the rule's `toolchains`.

    Args:
      ctx: The rule's context.
      text: Any text.

    Returns:
      The text.
    """
    for name, value in ctx.var.items() if "$(" in text else []:
        text = text.replace("$(%s)" % name, value)
    return text

def checked_identity(ctx, *, name, version, build, python, abi, platform, variant):
    """Checks the parts of a wheel's file name, and normalises the version and the tags.

    Args:
      ctx: The context of a rule with `IDENTITY_ATTRS`.
      name: The value of `distribution`.
      version: The value of `version`.
      build: The value of `build_tag`.
      python: The value of `python_tag`.
      abi: The value of `abi`.
      platform: The value of `platform`.
      variant: The value of `variant`.

    Returns:
      A struct with these fields.
    """
    if not is_distribution_name(name):
        fail("`distribution` is %r. Use ASCII letters and digits, with . _ or - between them." % name)
    if not normalize_version(version):
        fail("`version` is %r. Use a PEP 440 version, such as 1.2.0, 1.2.0rc1 or 1.2.0.dev20260101+local." % version)
    _check_own_project(ctx, name, normalize_version(version))
    if build and not (is_made_of(build, "_.") and build[0].isdigit()):
        fail("`build_tag` is %r. Start it with a digit, and use only letters, digits, _ and . after that." % build)
    for attribute, tags in {"abi": abi, "platform": platform, "python_tag": python}.items():
        if not all([is_made_of(tag, "_") for tag in tags.split(".")]):
            fail("`%s` is %r. Use letters, digits and _, with . between several tags." % (attribute, tags))
    if variant and not is_variant_label(variant):
        fail("`variant` is %r. Use lower-case letters, digits, _ and ., as in cu130." % variant)
    return struct(abi = abi.lower(), build = build, name = name, platform = platform.lower(), python = python.lower(), variant = variant, version = normalize_version(version))

def is_variant_label(text):
    return is_made_of(text, "_.") and text == text.lower()

def _check_own_project(ctx, name, version):
    """Refuses a name or a version that a dependency has loaded from another module's `version.declare`."""

    def likeness(project):
        return [
            name == project["name"],
            version in project["versions"],
            release_of(version) == release_of(project["versions"][0]),
        ]

    for repository, own, got, way_out in json.decode(ctx.attr._lost_versions[BuildSettingInfo].value):
        if repository == ctx.label.workspace_name and (True, False) in zip(likeness(got), likeness(own)):
            fail("The wheel is %s %s, from another module's `version.declare` of the same name. For its own, %s %s, this module must say %s." % (
                name,
                version,
                own["name"],
                own["versions"][0],
                way_out,
            ))

def split_wheel_file_name(file_name):
    """The parts of the name as they are spelt there, or None if it is not a wheel's."""
    parts = file_name.rpartition(".")[0].split("-")
    build = parts.pop(2) if len(parts) > 5 and parts[2][:1].isdigit() else ""
    variant = parts.pop() if len(parts) == 6 and is_variant_label(parts[5]) else ""
    if len(parts) == 5 and all([is_made_of(tags, "_.") for tags in parts[2:]]):
        return struct(name = parts[0], version = parts[1], build = build, python = parts[2], abi = parts[3], platform = parts[4], variant = variant)
    return None

def wheel_file_name(identity):
    parts = [normalize_name(identity.name), identity.version, identity.build, identity.python, identity.abi, identity.platform, identity.variant]
    return "-".join([part for part in parts if part]) + ".whl"

def declare_wheel(ctx, identity):
    """The output: the wheel under its real name, in a folder named after the target."""
    return ctx.actions.declare_file(ctx.label.name + "/" + wheel_file_name(identity))
