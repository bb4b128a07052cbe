"""The entry_points.txt of a .dist-info folder."""

from collections.abc import Mapping

FILE_NAME = "entry_points.txt"


def parse(text: str) -> dict[str, dict[str, str]]:
    """Each group's entries. As in importlib.metadata, indentation means nothing."""
    groups: dict[str, dict[str, str]] = {}
    entries: dict[str, str] = {}
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("["):
            entries = groups.setdefault(line.strip("[]"), {})
        elif not line.startswith(("#", ";")):
            name, _, value = line.partition("=")
            entries[name.strip()] = value.strip()
    return groups


def dump(groups: Mapping[str, Mapping[str, str]]) -> str:
    return "\n".join(
        f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in sorted(entries.items()))
        for group, entries in sorted(groups.items())
        if entries
    )
