"""Prints docs/reference.md. Run it in the repository: python3 tools/reference."""

import inspect
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from starlark import Attribute, Definition, evaluate, rules_of

_INTRODUCTION = """\
# Reference

Generated from the .bzl files by `python3 tools/reference > docs/reference.md`. In globs, `*` and
`?` are the only wildcards, and `*` also matches `/`.
"""
_FLAG = re.compile(
    r'((?:^#.*\n)+)(\w+)_flag\(\n +name = "(\w+)",\n +build_setting_default = (.*),', re.M
)
_ARGUMENT = re.compile(r"^  (\S+): (.*(?:\n    .*)*)", re.M)


def reference(root: Path) -> Iterator[str]:
    yield _INTRODUCTION
    for title, file in {
        "Rules": "defs.bzl",
        "Module extensions": "extensions.bzl",
        "Providers": "providers.bzl",
    }.items():
        yield f"## {title}\n\nFrom `@rules_ml_wheel//rules:{file}`.\n"
        path = root / "rules" / file
        for name in re.findall(r"^(\w+) = ", path.read_text(encoding="utf-8"), re.M):
            yield from _section(name, evaluate(root, path)[name])
    yield "## Flags\n\nIn `@rules_ml_wheel//rules/settings`.\n"
    flags = _FLAG.findall((root / "rules/settings/BUILD.bazel").read_text(encoding="utf-8"))
    yield _table(
        ["flag", "type", "default", "meaning"],
        (
            [f"`{n}`", kind, f"`{default}`", text.replace("#", "")]
            for text, kind, n, default in flags
        ),
    )


def _section(name: str, value: Any) -> Iterator[str]:
    text, _, arguments = (
        value.doc if isinstance(value, Definition) else inspect.getdoc(value) or ""
    ).partition("Args:\n")
    yield f"### {name}\n\n{text.strip()}\n"
    if isinstance(value, Definition):
        attributes = value.attributes
        if fields := [[f"`{k}`", v] for k, v in value.members.items() if isinstance(v, str)]:
            yield _table(["field", "holds"], fields)
    else:
        rows = _ARGUMENT.findall(arguments.partition("\n\n")[0])
        yield _table(["argument", "meaning"], ([f"`{argument}`", doc] for argument, doc in rows))
        attributes = {k: v for rule in rules_of(value) for k, v in rule.attributes.items()}
    if documented := sorted((k, v) for k, v in attributes.items() if v.doc):
        yield _table(
            ["attribute", "type", "default", "meaning"], (_row(*pair) for pair in documented)
        )
    for tag, member in value.members.items() if isinstance(value, Definition) else []:
        if isinstance(member, Definition):
            yield from _section(f"{name}.{tag}", member)


def _row(name: str, attribute: Attribute) -> list[str]:
    default = attribute.default
    shown = (
        ""
        if default is None
        else f"`{default if isinstance(default, bool) else json.dumps(default)}`"
    )
    return [
        f"`{name}`",
        attribute.kind,
        "required" if attribute.is_mandatory else shown,
        attribute.doc,
    ]


def _table(heads: list[str], rows: Iterable[list[str]]) -> str:
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows)
    return "".join(f"| {' | '.join(row)} |\n" for row in [heads, ["---"] * len(heads), *cells])


if __name__ == "__main__":
    print(*reference(Path.cwd()), sep="\n", end="")
