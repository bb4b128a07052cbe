"""Gives generated stubs the name of the package that they are installed in."""

import re
from dataclasses import dataclass
from pathlib import Path

from mlwheel.frontends.run.generate_stubs import PACKAGE


@dataclass(frozen=True)
class StubsRequest:
    generated: Path
    output: Path
    package: str
    """Empty for a module at the top of site-packages."""


def run(request: StubsRequest) -> None:
    root = request.generated / PACKAGE
    for source in root.rglob("*.pyi"):
        path, text = source.relative_to(root), source.read_text(encoding="utf-8")
        if request.package:
            text = text.replace(PACKAGE, request.package)
        else:
            path = _in_stub_package(path)
            text = re.sub(rf"from {PACKAGE} (?=import )|{PACKAGE}\.", "", text)
        (request.output / path).parent.mkdir(parents=True, exist_ok=True)
        (request.output / path).write_text(text, encoding="utf-8")


def _in_stub_package(path: Path) -> Path:
    """PEP 561 gives a module outside any package no other way to have types."""
    top, *rest = path.parts
    return Path(top.removesuffix(".pyi") + "-stubs", *(rest or ["__init__.pyi"]))
