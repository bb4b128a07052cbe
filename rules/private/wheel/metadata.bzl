"""py_wheel's metadata attributes, checked, and completed where old releases of it lack them."""

load("//rules/private:names.bzl", "is_distribution_name", "repository_path")
load(":identity.bzl", "expand_variables")

visibility("//rules/...")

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
    "license": attr.string(doc = "The licence, as free text."),
    "license_expression": attr.string(doc = "The licence, as an SPDX expression such as `Apache-2.0 OR MIT`."),
    "license_files": attr.label_list(
        doc = "Files for .dist-info/licenses. Each keeps its path below the folder of `pyproject` or `pkg_info`, or else below its package.",
        allow_files = True,
    ),
    "pkg_info": attr.label(doc = "An sdist's PKG-INFO, to take the metadata from.", allow_single_file = True),
    "project_urls": attr.string_dict(doc = "Maps labels to URLs."),
    "pyproject": attr.label(
        doc = """A pyproject.toml, to take the metadata and entry points from its `[project]` table.

Attributes add to its lists, and replace its other fields. Declare the files that it names in
`description_file` and `license_files`.""",
        allow_single_file = True,
    ),
    "requires": attr.string_list(doc = "Requirements. They may use make variables."),
    "requires_file": attr.label(doc = "A requirements file. Its options are ignored, except `-r` and `-e`, which are errors.", allow_single_file = True),
    "summary": attr.string(doc = "A description in one line."),
}

_CONTENT_TYPES = {"md": "text/markdown", "rst": "text/x-rst"}

# What pyproject.toml may leave to a build back-end, and the attributes that can give it instead.
_DYNAMIC = {
    "authors": ["author", "author_email"],
    "classifiers": ["classifiers"],
    "dependencies": ["requires", "requires_file"],
    "description": ["summary"],
    "entry-points": ["entry_points"],
    "license": ["license_expression", "license"],
    "license-files": ["license_files"],
    "optional-dependencies": ["extra_requires", "extra_requires_files"],
    "readme": ["description_file"],
    "requires-python": ["python_requires"],
    "scripts": ["console_scripts", "entry_points"],
    "urls": ["project_urls"],
}
_LONGEST_URL_LABEL = 32
_WRITTEN_BY_US = ["METADATA", "RECORD", "WHEEL"]

def metadata_request(ctx, natives):
    """Checks `METADATA_ATTRS`, and gives assembly those that py_wheel does not write.

    Args:
      ctx: The rule's context.
      natives: The wheel's `native_file` structs, which may imply requirements.

    Returns:
      A struct of `fields`, a dict, and `inputs`, the Files that it names.
    """
    _check(ctx.attr)
    implied_requirements = [native.requirement for native in natives if native.requirement]
    description = ctx.file.description_file
    extras = {extra: {"files": [], "texts": _expanded(ctx, texts)} for extra, texts in ctx.attr.extra_requires.items()}
    for target, extra in ctx.attr.extra_requires_files.items():
        sources = extras.setdefault(extra, {"files": [], "texts": []})
        sources["files"].extend([file.path for file in target[DefaultInfo].files.to_list()])
    for extra in extras:
        if not is_distribution_name(extra):
            fail("`extra_requires` has the extra %r. Use ASCII letters and digits, with . _ or - between them." % extra)
    return struct(
        fields = {
            "description_content_type": ctx.attr.description_content_type,
            "description_file": description and description.path,
            "extras": extras,
            "guessed_content_type": _CONTENT_TYPES.get(description.extension.lower(), "text/plain") if description else "",
            "license": ctx.attr.license,
            "license_expression": ctx.attr.license_expression,
            "license_files": _license_files(ctx),
            "pkg_info": ctx.file.pkg_info and ctx.file.pkg_info.path,
            "project_urls": ctx.attr.project_urls,
            "pyproject": ctx.file.pyproject and ctx.file.pyproject.path,
            "requires": {"files": [file.path for file in ctx.files.requires_file], "texts": _expanded(ctx, ctx.attr.requires) + implied_requirements},
            "summary": ctx.attr.summary,
            "unset": {key: _DYNAMIC[key][0] for key in unset_keys(ctx) if not (key == "dependencies" and natives)},
        },
        inputs = ctx.files.description_file + ctx.files.requires_file + ctx.files.extra_requires_files +
                 ctx.files.license_files + ctx.files.pkg_info + ctx.files.pyproject,
    )

def unset_keys(ctx):
    """The keys of `[project]` that no attribute gives."""
    return [key for key, names in _DYNAMIC.items() if not any([getattr(ctx.attr, name) for name in names])]

def varying_keys(ctx):
    """The keys of `[project]` that come from a `select`, a make variable or a generated file.

    Args:
      ctx: The context of an `ml_wheel`.

    Returns:
      A list.
    """
    varying = ctx.attr.selected + [name for name in ("extra_requires", "requires") if "$(" in repr(getattr(ctx.attr, name))]
    for name in METADATA_ATTRS:
        value = getattr(ctx.attr, name)
        targets = [one for one in (value if type(value) in ("dict", "list") else [value]) if type(one) == "Target"]

        # A rule may generate the file, or choose it.
        if any([file.owner != one.label or not file.is_source for one in targets for file in one[DefaultInfo].files.to_list()]):
            varying.append(name)
    others = {"urls": ["homepage"], "readme": ["description_content_type"]}
    return [key for key, names in _DYNAMIC.items() if any([name in varying for name in names + others.get(key, []) + ["pkg_info", "pyproject"]])]

def _expanded(ctx, texts):
    return [expand_variables(ctx, text) for text in texts]

def _license_files(ctx):
    project = ctx.file.pyproject or ctx.file.pkg_info
    named = {}
    for file in ctx.files.license_files:
        folder = file.owner.package and file.owner.package + "/"
        if project and project.owner.workspace_name == file.owner.workspace_name:
            beside = repository_path(project).removesuffix(project.basename)
            folder = beside if repository_path(file).startswith(beside) else folder
        name = repository_path(file).removeprefix(folder)
        if named.setdefault(name, file.path) != file.path:
            fail("`license_files` has two files for licenses/%s: %s and %s. Copy one under another name." % (name, named[name], file.path))
    return named

def _check(attrs):
    for one, other in [("license", "license_expression"), ("pkg_info", "pyproject")]:
        if getattr(attrs, one) and getattr(attrs, other):
            fail("`%s` and `%s` are both set. Keep one." % (one, other))
    for attribute, texts in {
        "author": [attrs.author],
        "author_email": [attrs.author_email],
        "classifiers": attrs.classifiers,
        "console_scripts": attrs.console_scripts.keys() + attrs.console_scripts.values(),
        "description_content_type": [attrs.description_content_type],
        "entry_points": [text for group, lines in attrs.entry_points.items() for text in [group] + lines],
        "homepage": [attrs.homepage],
        "license_expression": [attrs.license_expression],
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
