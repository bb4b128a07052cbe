"""`pypi`: mistakes in METADATA and in the names of scripts, for which an upload is refused.

No wheel makes these on purpose, so `ml_wheel` also warns of them in one that is not for PyPI.
Each library is imported only for a wheel that has its field.
"""

import io
import re
from collections.abc import Iterator
from email.utils import parseaddr

from packaging.metadata import InvalidMetadata, Metadata, RawMetadata, parse_email

from mlwheel.audit.packaging_checks import scripts
from mlwheel.base.errors import InputError
from mlwheel.wheel import Wheel
from mlwheel.wheel.requirements import parse_requirement

Mistakes = Iterator[tuple[str, str]]

_NEWEST_METADATA = "2.5"
_LONGEST_SUMMARY, _LONGEST_LABEL = 512, 32
_SCRIPT_NAME = re.compile(r"[\w.-]+")
# Those of PyPI's settings that decide whether a description renders.
_RST_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,
    "halt_level": 2,
    "raw_enabled": False,
    "report_level": 5,
    "strip_comments": True,
    "syntax_highlight": "none",
}


def mistakes(wheel: Wheel) -> Mistakes:
    """Each with its `about`."""
    raw, unparsed = parse_email(wheel.own_metadata.dump())
    # twine leaves these out, because setuptools wrote them long before they were specified.
    if raw.get("metadata_version", "") < "2.4":
        raw.pop("license_files", None)
    for field in sorted(unparsed):
        cause = f"twine refuses the field {field} in METADATA, as unknown, repeated or malformed"
        yield "metadata", f"{cause}. Fix that field"
    yield from _against_the_spec(raw)
    for find in (_limits, _addresses, _urls, _classifiers, _description):
        yield from find(raw)
    for name in scripts.names(wheel):
        if not _SCRIPT_NAME.fullmatch(name):
            yield "script", f"PyPI refuses a script named {name!r}. Use letters, digits and . _ -"


def _has_value(text: str) -> bool:
    """PyPI drops the placeholder that distutils wrote for a field with no value."""
    return bool(text) and text.strip() != "UNKNOWN"


def _against_the_spec(raw: RawMetadata) -> Mistakes:
    try:
        Metadata.from_raw(raw)
    except ExceptionGroup as group:
        errors = (error for error in group.exceptions if isinstance(error, InvalidMetadata))
        for field, cause in sorted((error.field, str(error)) for error in errors):
            yield "metadata", f"PyPI refuses its METADATA: {cause}. Fix the field {field}"
    else:
        if (version := raw["metadata_version"]) > _NEWEST_METADATA:
            yield "metadata", f"PyPI refuses Metadata-Version {version}. Use {_NEWEST_METADATA}"
    for text in [*raw.get("provides_dist", []), *raw.get("obsoletes_dist", [])]:
        try:
            parse_requirement(text)
        except InputError as error:
            yield "metadata", f"PyPI refuses its Provides-Dist or Obsoletes-Dist: {error}. Fix it"


def _limits(raw: RawMetadata) -> Mistakes:
    if (length := len(raw.get("summary", ""))) > _LONGEST_SUMMARY:
        cause = f"its Summary has {length:,} characters, and PyPI takes {_LONGEST_SUMMARY}"
        yield "summary", f"{cause}. Move the rest into the description"
    if _has_value(raw.get("license", "")) and raw.get("license_expression"):
        yield "license", "PyPI refuses License beside License-Expression. Keep only the expression"
    for label in raw.get("project_urls", {}):
        if not 0 < len(label) <= _LONGEST_LABEL:
            cause = f"PyPI refuses the Project-URL label {label!r}"
            yield "project-url", f"{cause}. Use 1 to {_LONGEST_LABEL} characters"


def _addresses(raw: RawMetadata) -> Mistakes:
    fields = {
        "Author-email": raw.get("author_email", ""),
        "Maintainer-email": raw.get("maintainer_email", ""),
    }
    for field, text in fields.items():
        if _has_value(text) and (address := parseaddr(text)[1]):
            from email_validator import EmailNotValidError, validate_email

            try:
                validate_email(address, check_deliverability=False)
            except EmailNotValidError as error:
                cause = f"PyPI refuses the {field} {text!r} ({str(error).rstrip('.')})"
                yield field.lower(), f"{cause}. Write it like 'Name <name@example.com>'"


def _urls(raw: RawMetadata) -> Mistakes:
    fields = {"Home-page": raw.get("home_page", ""), "Download-URL": raw.get("download_url", "")}
    urls = [(field, url) for field, url in fields.items() if _has_value(url)]
    urls += [("Project-URL", url) for url in raw.get("project_urls", {}).values()]
    for field, url in urls:
        if not _is_web_url(url):
            fix = "Write it like 'https://example.com/page', with no [ or ]"
            yield field.lower(), f"PyPI refuses the {field} {url!r}. {fix}"


def _is_web_url(url: str) -> bool:
    from rfc3986 import exceptions, uri_reference, validators  # type: ignore[import-untyped]

    checks = validators.Validator().require_presence_of("scheme").allow_schemes("http", "https")
    checks.check_validity_of("host", "port", "path", "query")
    try:
        checks.validate(uri_reference(url).normalize())
    except exceptions.ValidationError:
        return False
    return True


def _classifiers(raw: RawMetadata) -> Mistakes:
    if "classifiers" not in raw:
        return
    from trove_classifiers import classifiers, deprecated_classifiers

    for text in raw["classifiers"]:
        if text in deprecated_classifiers:
            successors = " or ".join(map(repr, deprecated_classifiers[text]))
            fix = f"Use {successors}" if successors else "Drop it"
            yield "classifier", f"PyPI refuses the deprecated Classifier {text!r}. {fix}"
        elif _has_value(text) and text not in classifiers and not text.startswith("Private ::"):
            fix = "Take one from the list in trove-classifiers"
            yield "classifier", f"PyPI refuses the unknown Classifier {text!r}. {fix}"


def _description(raw: RawMetadata) -> Mistakes:
    text, stated = raw.get("description", ""), raw.get("description_content_type", "")
    kind = stated.partition(";")[0].strip().lower() or "text/x-rst"
    if not _has_value(text) or kind not in ("text/x-rst", "text/markdown"):
        return
    if not text.strip():
        yield "description", "PyPI refuses a description of only blank lines. Write one, or drop it"
    elif kind == "text/x-rst" and (fault := _rst_fault(text)):
        cause = f"PyPI cannot render the description as reStructuredText ({fault})"
        yield "description", f"{cause}. Fix it, or set Description-Content-Type to its format"


def _rst_fault(text: str) -> str:
    from docutils.core import publish_doctree  # type: ignore[import-untyped]
    from docutils.utils import SystemMessage  # type: ignore[import-untyped]

    settings = _RST_SETTINGS | {"warning_stream": io.StringIO()}
    try:
        document = publish_doctree(text, "description", settings_overrides=settings)
    except SystemMessage as error:
        return str(error).splitlines()[0]
    except RecursionError:
        return "it is nested too deeply"
    return "" if document.children else "it has no content"
