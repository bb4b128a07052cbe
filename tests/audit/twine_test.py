"""The `pypi` check beside twine, and beside the library with which PyPI renders descriptions."""

import pytest

from tests.audit import forms
from tests.audit.auditing import report
from tests.support import runfiles, wheels

FIELDS = [
    "License-File: LICENSE",
    "License-Expression: MIT",
    "Colour: red",
    "Summary: a\nSummary: b",
    "Summary: a\n b",
    "Keywords: a, b\nPlatform: UNKNOWN",
    "Description: a\n\nb",
    "Description-Content-Type: UNKNOWN",
    "Description-Content-Type: text/plain; charset=latin-1",
    "Provides-Extra: A_b",
    "Dynamic: Summary",
]
DESCRIPTIONS = [
    "Plain text.",
    "A long title\n====\n",
    "# Markdown\n\n[a link](https://example.com)",
    "```python\nprint()\n```",
    "See `nowhere`_.",
    "See :class:`Thing`.",
    "An *open emphasis",
    "|badge|",
    "|badge|\n\n.. |badge| image:: https://example.com/a.svg\n   :scale: 50",
    ".. raw:: html\n\n   <b>x</b>",
    ".. include:: README.rst",
    ".. toctree::\n\n   a",
    ".. code-block:: unheard-of\n\n   text",
    ".. math::\n\n   \\unheard{of}",
    ".. only a comment",
    "Title\n=====",
    ":Author: Someone",
    "* a\n* b\nc",
    " \n",
]


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("twine")
    return wheels.Environment(folder).install("twine", find_links=runfiles.files("twine"))


def verdicts(folder, metadata):
    made = {text: forms.make(folder / str(n), metadata=text) for n, text in enumerate(metadata)}
    return made, {text: not report(wheel, "--pypi")["findings"] for text, wheel in made.items()}


def test_what_twine_uploads(environment, tmp_path):
    made, ours = verdicts(tmp_path, [f"{text}\n" for text in FIELDS])
    code = """
        from twine.exceptions import InvalidDistribution
        from twine.package import PackageFile

        def is_sent(path):
            try:
                return bool(PackageFile.from_filename(path, None))
            except InvalidDistribution:
                return False
    """
    theirs = environment.evaluate(code, f"list(map(is_sent, {list(map(str, made.values()))}))")
    assert ours == dict(zip(ours, theirs, strict=True))


def test_what_renders(environment, tmp_path):
    _, ours = verdicts(tmp_path, [f"\n{text}" for text in DESCRIPTIONS])
    renders = f"[render(text) is not None for text in {DESCRIPTIONS}]"
    theirs = environment.evaluate("from readme_renderer.rst import render", renders)
    assert ours == dict(zip(ours, theirs, strict=True))
