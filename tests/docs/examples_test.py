"""Joins the manual's examples to the sources in project/, builds them, and runs its commands."""

import re
import shutil

import pytest

from tests.docs.pages import PAGES, TUTORIAL, blocks
from tests.support import bazel, command, runfiles

MANUAL = [(page, block) for page in PAGES if page != TUTORIAL for block in blocks(page)]
# Only the README's example has its `load` lines.
LOADS = {
    "@rules_cc//cc:defs.bzl": r"cc_\w+",
    "@rules_ml_wheel//rules:defs.bzl": r"ml_\w+|torch_extension",
    "@rules_python//python:defs.bzl": "py_library",
    "@rules_python//python:packaging.bzl": "py_wheel",
}


def build_file(text):
    loads = re.findall(r"^load\(.*\n", text, re.M)
    rest = re.sub(r"(?m)^load\(.*\n", "", text)
    for label, pattern in LOADS.items():
        names = set(re.findall(rf"^({pattern})\(", rest, re.M))
        loads += [f'load("{label}", "{n}")\n' for n in names if f'"{n}"' not in "".join(loads)]
    return "".join(loads) + rest


def module_file(text, checkout):
    """Two pages may both start with the same `use_extension`."""
    lines = text.splitlines(keepends=True)
    kept = (x for at, x in enumerate(lines) if "use_extension(" not in x or x not in lines[:at])
    return bazel.consumer_module(checkout) + "".join(kept)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    root = tmp_path_factory.mktemp("manual")
    checkout = bazel.copy_checkout(root / "checkout")
    folder = shutil.copytree(runfiles.ROOT / "tests/docs/project", root / "acme")
    shutil.copy(checkout / "third_party/pins/torch_2_13_0_env.json", folder)
    files = {
        str(p.relative_to(folder).with_suffix("")): p.read_text() for p in folder.rglob("*.in")
    }
    for _, block in MANUAL:
        if block.verb == "file":
            files[block.path] = files.get(block.path, "") + block.text
    module = module_file(files.pop("MODULE.bazel"), checkout)
    with bazel.workspace(folder, checkout, wheels=runfiles.files("downloads")) as started:
        started.write({name: build_file(text) for name, text in files.items()})
        started.write({"MODULE.bazel": module})
        yield started


@pytest.mark.parametrize(
    "script", [pytest.param(b.text, id=page.stem) for page, b in MANUAL if b.verb == "run"]
)
def test_a_command_succeeds(workspace, script):
    workspace.shell(script, command.AS_A_PROGRAM)


def test_every_target_builds_and_every_test_passes(workspace):
    result = workspace.bazel("test", "//...", "//acme_torch:wheel_test")
    assert "Executed 2 out of 2 tests: 2 tests pass." in result.stdout
