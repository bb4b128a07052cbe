"""The manual agrees with the code."""

import ast
import re
import sys

import pytest

from tests.support.process import run
from tests.support.runfiles import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    pytest.param(statement, id=f"{page.stem}:{ast.unparse(statement)[:40]}")
    for page in PAGES
    for block in re.findall(r"```starlark\n(.*?)```", page.read_text(), re.DOTALL)
    for statement in ast.parse(re.sub(r",\s*\.\.\.", "", block)).body
]


def test_the_reference_is_current():
    generated = run(sys.executable, "-B", ROOT / "tools/reference", cwd=ROOT).stdout
    assert generated == (ROOT / "docs/reference.md").read_text(), "Generate it again, as it says."


def parts(call):
    """A call as a set, so that an example may leave arguments out and order them freely."""
    arguments = [*call.args, *call.keywords]
    return {
        ast.unparse(call.func),
        *(ast.unparse(a).replace("@rules_ml_wheel", "") for a in arguments),
    }


@pytest.fixture(scope="module")
def real_calls():
    files = [
        path for path in ROOT.rglob("*.bazel") if "external" not in path.relative_to(ROOT).parts
    ]
    nodes = (node for path in files for node in ast.walk(ast.parse(path.read_text())))
    return [parts(node) for node in nodes if isinstance(node, ast.Call)]


@pytest.mark.parametrize("statement", EXAMPLES)
def test_an_example_is_part_of_a_file_that_the_tests_build(real_calls, statement):
    assert any(parts(statement.value) <= call for call in real_calls), ast.unparse(statement)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_other_pages_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*\.md|(?=#))#?([\w-]*)\)", page.read_text()):
        titles = re.findall(
            r"^#+ (.*)", (page.parent / (path or page.name)).read_text(), re.MULTILINE
        )
        assert anchor in [
            "",
            *(re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles),
        ]
