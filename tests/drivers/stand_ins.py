"""Programs that answer as a compiler or Bazel would, for tests that compile nothing."""

import json
import sys

from tests.support.command import mlwheel

_SCRIPTS = {
    "clang": 'echo "${CLANG_MAJOR:-18}"',
    "clang++": "",
    "gcc": 'test "$1" = -dumpversion && echo "${GCC_MAJOR:-12}.2.0"',
}
_BAZEL = """\
import json, os, sys
if sys.argv[1:] == ["--version"]:
    print("bazel", os.environ.get("BAZEL_VERSION", "7.7.0"))
else:
    with open(os.path.join(os.path.dirname(__file__), "calls"), "a") as log:
        print(json.dumps(sys.argv[1:]), file=log)
    exec(os.environ.get("BAZEL_CODE", ""))
"""


def write_programs(folder):
    folder.mkdir(parents=True)
    texts = {name: f"#!/bin/sh\n{text}\n" for name, text in _SCRIPTS.items()}
    texts["bazel"] = f'#!/bin/sh\nexec "{sys.executable}" -S "$0.py" "$@"\n'
    (folder / "bazel.py").write_text(_BAZEL)
    for name, text in texts.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    return folder


def build(root, project, *flags, files=(), prefix=(), **variables):
    """Runs a driver in `root`/checkout, with the programs in `root`/bin."""
    if not (root / "bin").exists():
        write_programs(root / "bin")
    for name, text in ({"WORKSPACE": ""} | dict(files)).items():
        (root / "checkout" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "checkout" / name).write_text(text)
    options = {"cwd": root / "checkout", "env": {"PATH": str(root / "bin"), **variables}}
    return mlwheel(project, "build", *flags, prefix=prefix, check=False, **options)


def calls(folder):
    log = folder / "calls"
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
