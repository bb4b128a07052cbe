"""The `pypi` check. twine_test compares its metadata checks with PyPI's own libraries."""

import io
import tarfile
import zipfile

import pytest

from mlwheel.audit.auditor import audit_wheel
from mlwheel.audit.subject import Options
from mlwheel.base.progress import Progress
from tests.audit import forms
from tests.audit.auditing import only, passes, report
from tests.audit.forms import INFO, field, renamed, replaced, script, zipped
from tests.support.command import rewritten


def in_a_build(wheel):
    return audit_wheel(wheel, Options(is_from_ml_wheel=True), Progress()).to_json()


def under(version, fields):
    return replaced("METADATA", b"2.1\n", f"{version}\n{fields}\n".encode())


def also_a_tar(content):
    """A tar header is mostly zeros, which fit into an extra field, and a checksum."""
    block = bytearray(content[:512])
    block[148:156] = b" " * 8
    block[148:156] = b"%06o\0 " % sum(block)
    changed = bytes(block) + content[512:]
    assert tarfile.is_tarfile(io.BytesIO(changed))
    return changed


def with_a_comment_past_the_end(content):
    at = content.rindex(b"PK\1\2") + 32
    return content[:at] + b"\x09" + content[at + 1 :]


def polyglot(wheel):
    zipped(each={"extra": forms.extra(0xCAFE, bytes(500))})["edit"](wheel)
    forms.in_bytes(also_a_tar)["edit"](wheel)


MISTAKES = [
    (field("Classifier: Topic :: Utility"), "the unknown Classifier 'Topic :: Utility'"),
    (field("Classifier: Natural Language :: Ukranian"), "Use 'Natural Language :: Ukrainian'"),
    (field("Summary: " + "é" * 513), "its Summary has 513 characters"),
    (field("Summary: one\n two"), "Fix the field summary"),
    (field("Author-email: The Team"), "the Author-email 'The Team'"),
    (field("Author-email: A <a@localhost>"), "the Author-email 'A <a@localhost>'"),
    (field("Maintainer-email: a..b@example.com"), "the Maintainer-email"),
    (field("Home-page: example.com"), "the Home-page 'example.com'"),
    (field("Download-URL: ftp://example.com/a"), "the Download-URL"),
    (field("Project-URL: Source, git@example.com:a/b.git"), "the Project-URL 'git@"),
    (field("Project-URL: Issues, https://example.com/?q=[bug]"), "with no [ or ]"),
    (field("Project-URL: Source"), "the Project-URL ''"),
    (field("Project-URL: , https://example.com"), "the Project-URL label ''"),
    (field(f"Project-URL: {'x' * 33}, https://example.com"), "Use 1 to 32 characters"),
    (field("Project-URL: A, https://a.org\nProject-URL: A, https://b.org"), "field project-url"),
    (field("Home-page: https://a.org\nHome-page: https://b.org"), "the field home-page"),
    (field("Colour: red"), "twine refuses the field colour"),
    (field("Provides-Dist: a b"), "'a b' is not a requirement"),
    (field("Provides-Extra: a b"), "Fix the field provides-extra"),
    (field("License-Expression: MIT"), "introduced in metadata version 2.4"),
    (under("2.4", "License: MIT\nLicense-Expression: MIT"), "License beside License-Expression"),
    (under("2.4", "License-Expression: Ours"), "Fix the field license-expression"),
    (under("2.2", "Dynamic: Version"), "Fix the field dynamic"),
    (replaced("METADATA", b"2.1", b"2.0"), "'2.0' is not a valid metadata version"),
    (replaced("METADATA", b"2.1", b"2.6"), "2.6"),
    (field("Description-Content-Type: text/html"), "Fix the field description-content-type"),
    (field("\nA long title\n===="), "cannot render the description"),
    (field("Description-Content-Type: text/markdown\n\n "), "only blank lines"),
    (script("my tool = p:m"), "a script named 'my tool'"),
]
ON_PURPOSE = [
    ({"version": "1.0+cu128"}, "a local version such as +cu128"),
    ({"tag": "py3-none-linux_x86_64"}, "the tag linux_x86_64. Use a manylinux tag"),
    ({"tag": "py3-none-manylinux_2_38_loongarch64"}, "Use a platform that PyPI lists"),
    (field("Classifier: Private :: Do Not Upload"), "Drop it to publish"),
    (field("Requires-Dist: a @ https://example.com/a.zip"), "a Requires-Dist by URL, as on a"),
    (field("Obsoletes-Dist: a @ https://example.com/a.zip"), "Obsoletes-Dist by URL, as on a"),
    ({"files": {"p/zeros": bytes(65 << 20)}}, "takes for a zip bomb"),
    ({"files": {"p/b.py": "__pyarmor__(__name__, __file__, b'')"}}, "p/b.py, as encrypted by"),
    ({"files": {"p/b.pye": "---BEGIN PYE FILE---\n---END PYE FILE---"}}, "by SourceDefender"),
    ({"name": "x" * 227}, "246 bytes in a file name"),
]
FIXED_BY_A_RETAG = [
    ({"name": "Demo"}, "starts with Demo, not demo"),
    ({"name": "my.demo"}, "starts with my.demo, not my_demo"),
    ({"name": "Demo"} | renamed("Demo", "demo"), "and it has Demo-1.0.dist-info"),
    (renamed("1.0", "1.0.0"), "PyPI looks for demo-1.0.0.dist-info"),
    (zipped(each={"comment": b"hello"}), "comments on its members"),
    (zipped(streamed=True, each={"compress_type": zipfile.ZIP_DEFLATED}), "data descriptors"),
    (zipped(each={"extra": forms.extra(7, b"") + b"\0"}), "stray bytes after an extra field"),
    (zipped(each={"extra": forms.extra(0x7075, b"\1crc.x") * 2}), "a malformed extra field"),
    (zipped(folders=["p/", "p/"]), "duplicate names"),
    (forms.flipped(22), "local and central headers that disagree"),
    (forms.in_bytes(lambda content: b"#!/bin/sh\n" + content), "data before the archive"),
    (forms.in_bytes(lambda content: content + b"more"), "data after the archive"),
    (forms.in_bytes(lambda content: content + bytes(2)), "zeros after the archive"),
    (forms.in_bytes(forms.with_a_gap), "data between its members"),
    (forms.in_bytes(forms.with_a_wrong_count), "an end record that does not match"),
    (forms.in_bytes(with_a_comment_past_the_end), "an end record that does not match"),
    ({"edit": polyglot}, "also a tar file"),
]
ACCEPTED = [
    field("License-File: LICENSE"),
    field("Home-page: UNKNOWN\nAuthor-email: UNKNOWN\nDownload-URL: \n\nUNKNOWN\n"),
    field(f"Summary: {'é' * 512}\nProject-URL: {'x' * 32}, HTTPS://example.com/a b?é#c"),
    field('Author-email: "Zoë, Z." <z@bücher.de>\nClassifier: Topic :: Utilities'),
    field("\nTitle\n=====\n\n.. code:: unheard-of\n\n   text"),
    field("Description-Content-Type: text/markdown; variant=GFM\n\n```python\nprint()\n```"),
    under("2.5", "Import-Name: p\nLicense-File: a/b") | {"files": {f"{INFO}/licenses/a/b": ""}},
    script("é.my-tool_2 = p:m\n[other]\nmy plugin = p"),
    zipped(comment=b"hello", folders=["p/"]),
    {"tag": "py3-none-musllinux_1_2_riscv64"},
    {"tag": "py3-none-linux_armv7l"},
    {"name": "x" * 225},
]


def short(value):
    return value if isinstance(value, str) else ""


@pytest.mark.parametrize(("case", "cause"), MISTAKES, ids=short)
def test_a_mistake_is_an_error_for_pypi_and_a_warning_in_any_build(tmp_path, case, cause):
    wheel = forms.make(tmp_path, **case)
    assert cause in only(report(wheel, "--pypi"), "pypi")
    assert cause in only(in_a_build(wheel), "pypi", "warning")
    assert passes(report(wheel))


@pytest.mark.parametrize(("case", "cause"), ON_PURPOSE, ids=short)
def test_what_a_private_wheel_may_do(tmp_path, case, cause):
    wheel = forms.make(tmp_path, **case)
    assert cause in only(report(wheel, "--pypi"), "pypi")
    assert passes(in_a_build(wheel))


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(("case", "cause"), FIXED_BY_A_RETAG, ids=short)
def test_a_name_or_a_zip_that_a_retag_fixes(tmp_path, case, cause):
    wheel = forms.make(tmp_path, **case)
    assert cause in only(report(wheel, "--pypi"), "pypi")
    assert passes(report(rewritten("retag", wheel, tmp_path / "out"), "--pypi"))


@pytest.mark.parametrize("case", ACCEPTED)
def test_what_pypi_takes(tmp_path, case):
    assert passes(report(forms.make(tmp_path, **case), "--pypi"))


@pytest.mark.parametrize(
    ("platform", "is_listed"),
    [
        ("macosx_10_15_universal2", True),
        ("macosx_14_0_arm64", True),
        ("macosx_14_2_arm64", False),
        ("win_amd64", True),
        ("win_arm32", False),
        ("manylinux1_aarch64", False),
        ("musllinux_1_2_ppc64", False),
        ("ios_13_0_arm64_iphoneos", True),
        ("freebsd_14_0_amd64", False),
    ],
)
def test_other_platforms(tmp_path, platform, is_listed):
    found = report(forms.make(tmp_path, tag=f"py3-none-{platform}"), "--pypi")
    refused = [finding["about"] for finding in found["findings"] if finding["check"] == "pypi"]
    assert refused == ([] if is_listed else [platform])


def test_a_missing_licence_file(tmp_path):
    wheel = forms.make(tmp_path, **under("2.4", "License-File: LICENSE"))
    assert "missing, as LICENSE is" in only(report(wheel, "--pypi"), "pypi")


def test_a_control_character_in_a_name(tmp_path):
    found = report(forms.make(tmp_path, {"p/\x7f": ""}), "--pypi")
    assert [finding["check"] for finding in found["findings"]] == ["archive", "pypi"]


@pytest.mark.parametrize(("year", "severity"), [(2024, "warning"), (2026, "error")])
def test_a_wheel_that_is_older_than_the_rule_on_names(tmp_path, year, severity):
    wheel = forms.make(tmp_path, name="Demo", **zipped(each={"date_time": (year, 1, 1, 0, 0, 0)}))
    assert "starts with Demo" in only(report(wheel, "--pypi"), "pypi", severity)


def test_a_name_from_the_standard_library_is_refused_only_to_a_new_project(tmp_path):
    found = report(forms.make(tmp_path, name="argparse"), "--pypi")
    assert "a new project named argparse" in only(found, "pypi", "warning")
