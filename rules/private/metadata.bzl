"""py_wheel's metadata attributes, checked, and completed where old releases of it lack them."""

load(":names.bzl", "is_distribution_name")

visibility("private")

# py_wheel writes these the same way in every release.
PY_WHEEL_ATTRS = {
    "author": attr.string(doc = "The author's name."),
    "author_email": attr.string(doc = "The author's address."),
    "classifiers": attr.string_list(doc = "Trove classifiers."),
    "console_scripts": attr.string_dict(doc = "Maps commands to `module:function`."),
    "entry_points": attr.string_list_dict(doc = "Maps groups to lines of the form `name = module:object`."),
    "extra_distinfo_files": attr.label_keyed_string_dict(doc = "Maps files to names in the .dist-info folder.", allow_files = True),
    "homepage": attr.string(doc = "The project's URL."),
    "python_requires": attr.string(doc = "The supported Pythons, such as `>=3.11`."),
}

METADATA_ATTRS = PY_WHEEL_ATTRS | {
    "description_content_type": attr.string(doc = "The description's media type. By default its file name decides."),
    "description_file": attr.label(doc = "The long description.", allow_single_file = True),
    "extra_requires": attr.string_list_dict(doc = "Maps extras to requirements."),
    "extra_requires_files": attr.label_keyed_string_dict(doc = "Maps requirements files to extras.", allow_files = True),
    "license": attr.string(doc = "The licence."),
    "project_urls": attr.string_dict(doc = "Maps labels to URLs."),
    "requires": attr.string_list(doc = "Requirements."),
    "requires_file": attr.label(doc = "A requirements file.", allow_single_file = True),
    "summary": attr.string(doc = "A description in one line."),
}

_CONTENT_TYPES = {"md": "text/markdown", "rst": "text/x-rst"}
_LONGEST_URL_LABEL = 32
_WRITTEN_BY_US = ["METADATA", "RECORD", "WHEEL"]

def metadata_request(ctx, implied_requirements):
    """Checks `METADATA_ATTRS`, and gives assembly those that py_wheel does not write.

    Args:
      ctx: The rule's context.
      implied_requirements: Requirements that the wheel's contents ask for.

    Returns:
      A struct of `fields`, a dict, and `inputs`, the Files that it names.
    """
    _check(ctx.attr)
    description = ctx.file.description_file
    extras = {extra: {"files": [], "texts": texts} for extra, texts in ctx.attr.extra_requires.items()}
    for target, extra in ctx.attr.extra_requires_files.items():
        sources = extras.setdefault(extra, {"files": [], "texts": []})
        sources["files"].extend([file.path for file in target[DefaultInfo].files.to_list()])
    for extra in extras:
        if not is_distribution_name(extra):
            fail("`extra_requires` has the extra %r. Use ASCII letters and digits, with . _ or - between them." % extra)
    return struct(
        fields = {
            "description_content_type": ctx.attr.description_content_type or
                                        (_CONTENT_TYPES.get(description.extension.lower(), "text/plain") if description else ""),
            "description_file": description.path if description else "",
            "extras": extras,
            "license": ctx.attr.license,
            "project_urls": ctx.attr.project_urls,
            "requires": {"files": [file.path for file in ctx.files.requires_file], "texts": ctx.attr.requires + implied_requirements},
            "summary": ctx.attr.summary,
        },
        inputs = ctx.files.description_file + ctx.files.requires_file + ctx.files.extra_requires_files,
    )

def _check(attrs):
    for attribute, texts in {
        "author": [attrs.author],
        "author_email": [attrs.author_email],
        "classifiers": attrs.classifiers,
        "console_scripts": attrs.console_scripts.keys() + attrs.console_scripts.values(),
        "description_content_type": [attrs.description_content_type],
        "entry_points": [text for group, lines in attrs.entry_points.items() for text in [group] + lines],
        "homepage": [attrs.homepage],
        "project_urls": attrs.project_urls.keys() + attrs.project_urls.values(),
        "python_requires": [attrs.python_requires],
        "summary": [attrs.summary],
    }.items():
        for text in texts:
            if "\n" in text or "\r" in text:
                fail("`%s` has %r. Keep it to one line; longer text belongs in `description_file`." % (attribute, text))
    for label in attrs.project_urls:
        if len(label) > _LONGEST_URL_LABEL or "," in label:
            fail("`project_urls` has the label %r. Use at most %d characters, and no comma." % (label, _LONGEST_URL_LABEL))
    for name in attrs.extra_distinfo_files.values():
        if name in _WRITTEN_BY_US:
            fail("`extra_distinfo_files` has %r, which the rule writes itself. Use the metadata attributes." % name)
