"""Follows the tutorial, from an empty folder."""

from tests.docs.pages import TUTORIAL, blocks
from tests.support import bazel, command, runfiles


def test_each_step_does_what_it_says(tmp_path):
    checkout = bazel.copy_checkout(tmp_path / "checkout")
    downloads = runfiles.files("downloads")
    # Compiling torch's Python files would take a minute.
    quick = {"PIP_COMPILE": "0"}
    with bazel.workspace(tmp_path / "new", checkout, wheels=downloads, variables=quick) as started:
        for block in blocks(TUTORIAL):
            text = block.text.replace("/path/to/rules_ml_wheel", str(checkout))
            if block.verb == "run":
                printed = started.shell(text, command.AS_A_PROGRAM)
            elif block.verb == "output":
                assert text in printed
            else:
                assert block.verb in ("write", "append"), block
                old = (started.folder / block.path).read_text() if block.verb == "append" else ""
                started.write({block.path: old + text})
