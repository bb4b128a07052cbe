"""`ml_wheel`: the contents stage, py_wheel, and the assembly of the two."""

load("@bazel_skylib//lib:structs.bzl", "structs")
load("@rules_python//python:packaging.bzl", "py_wheel_rule")
load(":actions.bzl", "TOOL_ATTRS", "run_action")
load(":audit.bzl", "AUDIT_ATTRS", "audited")
load(":contents.bzl", "CONTENTS_ATTRS", "ContentsInfo", "PATH_NAMING_ATTRS", "ml_wheel_contents")
load(":identity.bzl", "checked_identity", "declare_wheel", "expand")
load(":macros.bzl", "declare_program", "helper_kwargs", "helper_name", "omit", "pick")
load(":metadata.bzl", "METADATA_ATTRS", "PY_WHEEL_ATTRS", "metadata_request")
load(":providers.bzl", "MlWheelInfo")
load(":stamp.bzl", "STAMP_ATTRS", "stamp_request")
load(":tags.bzl", "TAG_ATTRS", "derive_tags")
load(":transitions.bzl", "into_base_wheel")

visibility("//rules/...")

def _ml_wheel_impl(ctx):
    contents = ctx.attr.contents[ContentsInfo]
    identity = checked_identity(
        name = expand(ctx, "distribution"),
        version = expand(ctx, "version"),
        build = expand(ctx, "build_tag"),
        **derive_tags(ctx, contents.natives)
    )
    metadata = metadata_request(ctx, [native.requirement for native in contents.natives if native.requirement])
    wheel = declare_wheel(ctx, identity)
    run_action(
        ctx,
        "assemble",
        request_name = helper_name(ctx.label.name, "assemble.request"),
        request = contents.request | stamp_request(ctx) | {
            "base": ctx.file.base.path,
            "identity": structs.to_dict(identity),
            "metadata": metadata.fields,
            "output": wheel.path,
        },
        inputs = [ctx.file.base] + contents.inputs + metadata.inputs,
        outputs = [wheel],
        progress_message = "Assembling " + wheel.basename,
    )
    return audited(ctx, wheel, identity, **contents.audit)

_ml_wheel = rule(
    implementation = _ml_wheel_impl,
    attrs = AUDIT_ATTRS | METADATA_ATTRS | STAMP_ATTRS | TAG_ATTRS | TOOL_ATTRS | {
        "base": attr.label(allow_single_file = [".whl"], cfg = into_base_wheel),
        "build_tag": attr.string(doc = "A build tag, such as `0102`. Make variables work, and it is otherwise kept as typed."),
        "contents": attr.label(providers = [ContentsInfo]),
        "distribution": CONTENTS_ATTRS["distribution"],
        "stamp": attr.int(doc = "Accepted as py_wheel does. It has no effect, because placeholders are refused.", values = [-1, 0, 1]),
        "version": attr.string(doc = "The exact version. It is normalised, and may use make variables.", mandatory = True),
    },
    provides = [MlWheelInfo],
)

def ml_wheel(name, distribution, version, **kwargs):
    """Builds a wheel whose native files are optimised, stripped, and ready to load once installed.

    `bazel run <name>.editable -- DIR` writes its files as a tree for `pip install -e`.

    Args:
      name: The target's name. The wheel is written into a folder of that name.
      distribution: The project's name.
      version: The exact version.
      **kwargs: py_wheel's attributes, and more; all are below.
    """
    contents, base = helper_name(name, "contents"), helper_name(name, "base")
    ml_wheel_contents(name = contents, distribution = distribution, **(pick(kwargs, CONTENTS_ATTRS | PATH_NAMING_ATTRS) | helper_kwargs(kwargs)))

    # py_wheel names its output after the distribution, so each target needs its own. Its version
    # is fixed, so that a new release does not compress the Python files again.
    py_wheel_rule(
        name = base,
        deps = [contents],
        distribution = "base_%x" % (hash(name) & 0xFFFFFFFF),
        stamp = 0,
        version = "0",
        **(pick(kwargs, PY_WHEEL_ATTRS) | helper_kwargs(kwargs))
    )
    _ml_wheel(name = name, base = base, contents = contents, distribution = distribution, version = version, **omit(kwargs, CONTENTS_ATTRS))
    declare_program(name + ".editable", "editable", name, helper_kwargs(kwargs) | pick(kwargs, ["visibility"]))
