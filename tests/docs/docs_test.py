"""The manual agrees with the code. The other tests here run its examples."""

import ast
import os
import re

import pytest

from tests.docs.pages import PAGES, TUTORIAL, blocks
from tests.support import runfiles
from tests.support.runfiles import CHECKOUT, ROOT

pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_the_reference_is_current():
    generated = runfiles.file("reference").read_text()
    assert generated == (ROOT / "docs/reference.md").read_text(), "Generate it again, as it says."


def calls(text):
    """Each as a set, so that an excerpt may leave arguments out and order them freely."""
    return [
        {ast.unparse(part) for part in [node.func, *node.args, *node.keywords]}
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Call)
    ]


@pages
def test_each_starlark_example_is_built_or_comes_from_a_file_that_is(page):
    for block in blocks(page):
        if block.verb == "from":
            real = calls((CHECKOUT / block.path).read_text())
            assert all(any(call <= other for other in real) for call in calls(block.text)), block
        elif block.language == "starlark":
            assert block.verb in (["write", "append"] if page == TUTORIAL else ["file"]), block


@pages
def test_links_to_other_pages_lead_somewhere(page):
    folder = "docs" if page.parent.name == "docs" else "."
    for path, anchor in re.findall(r"\]\(([\w./-]*\.md|(?=#))#?([\w-]*)\)", page.read_text()):
        name = os.path.normpath(f"{folder}/{path or page.name}")
        text = ((ROOT if name.startswith("docs/") else CHECKOUT) / name).read_text()
        titles = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        assert anchor in [
            "",
            *(re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles),
        ]
