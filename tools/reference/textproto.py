"""Reads what `starlark_doc_extract` writes, whose schema Bazel does not hand out."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Message:
    """An absent field is empty."""

    texts: defaultdict[str, str] = field(default_factory=lambda: defaultdict(str))
    parts: defaultdict[str, list["Message"]] = field(default_factory=lambda: defaultdict(list))


def read(path: Path) -> Message:
    """Bazel prints one field on each line."""
    nested = [Message()]
    for line in path.read_text(encoding="utf-8").splitlines():
        name, _, value = line.strip().partition(" ")
        if value == "{":
            nested[-1].parts[name].append(Message())
            nested.append(nested[-1].parts[name][-1])
        elif name == "}":
            nested.pop()
        else:
            text = ast.literal_eval("b" + value).decode() if value.startswith('"') else value
            nested[-1].texts[name.removesuffix(":")] = text
    return nested[0]
