"""The CPUs and the oldest macOS that a tag promises."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mlwheel.formats.macho import MachOFile
from mlwheel.systems.walk import Walk

_TAG = re.compile(r"macosx_(\d{1,3})_(\d{1,3})_(\w+)")
_CPUS = {"universal2": ("arm64", "x86_64"), "arm64": ("arm64",)}
_OLDEST = {"arm64": (11, 0), "x86_64": (0, 0)}


def promises(platform: str) -> dict[str, tuple[int, int]]:
    found: dict[str, tuple[int, int]] = {}
    for tag in filter(None, map(_TAG.fullmatch, platform.split("."))):
        # The older names for several CPUs, such as intel, all cover x86_64.
        for cpu in _CPUS.get(tag[3], ("x86_64",)):
            version = max((int(tag[1]), int(tag[2])), _OLDEST[cpu])
            found[cpu] = min(found.get(cpu, version), version)
    return found


def raised(platform: str, walks: Sequence[Walk[Any]]) -> str:
    """The tags, each for a macOS that all the essential or bundled code of its CPUs runs on."""
    files = [
        loaded.user.file
        for walk in walks
        for node, loaded in walk.files.items()
        if node in walk.essential or isinstance(node, Path)
    ]
    needs = [(file.cpu, file.oldest_version) for file in files if isinstance(file, MachOFile)]
    tags = set()
    for tag in platform.split("."):
        if late := [version for cpu, version in needs if version > promises(tag).get(cpu, version)]:
            major, minor = max(late)
            # From 11 on, installers know only major versions.
            tag = _TAG.sub(rf"macosx_{major}_{minor if major == 10 else 0}_\3", tag)
        tags.add(tag)
    return ".".join(sorted(tags))
