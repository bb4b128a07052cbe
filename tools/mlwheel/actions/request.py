"""The parts that several actions' requests share."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mlwheel.elf import Edit
from mlwheel.errors import InputError
from mlwheel.globs import matches
from mlwheel.native.layout import check_directory, load_layout
from mlwheel.native.relink import Neighbours, Relink
from mlwheel.wheel import Stamp

Request = dict[str, Any]


def parse_relink(fields: Request) -> Relink:
    """The counterpart of `relink_request` in rules/private/relink.bzl."""
    return Relink(
        needed=parse_needed(fields),
        directories=tuple(map(check_directory, fields["runpaths"])),
        layouts=tuple(map(load_layout, fields["layouts"])),
        path_tag=fields["search_path_tag"] or None,
    )


def parse_needed(fields: Request) -> Edit:
    return Edit(
        add_needed=tuple(fields["add_needed"]),
        remove_needed=tuple(fields["remove_needed"]),
        replace_needed=fields["replace_needed"],
    )


def relink_for(member: str, fields: Request, own: Request | None = None) -> Relink:
    """The wheel's edits, if `only` selects the member, and the member's `own` NEEDED edits."""
    relink = parse_relink(fields)
    if fields["only"] and not matches(member, fields["only"]):
        relink = Relink()
    if own is None:
        return relink
    first, second = parse_needed(own), relink.needed
    needed = Edit(
        add_needed=first.add_needed + second.add_needed,
        remove_needed=first.remove_needed + second.remove_needed,
        replace_needed={**second.replace_needed, **first.replace_needed},
    )
    return replace(relink, needed=needed)


@dataclass(frozen=True)
class Index:
    """What the index action found."""

    neighbours: Neighbours
    renames: dict[str, str]
    """The new names that it gave to libraries."""
    unused: list[str]
    """The libraries to leave out, since nothing links to them."""


def read_index(path: str) -> Index:
    index = json.loads(Path(path).read_bytes())
    return Index(Neighbours(**index["neighbours"]), index["renames"], index["unused"])


def parse_stamp(fields: Request) -> Stamp:
    return Stamp(tuple(fields["files"]), dict(fields["patterns"]))


def read_text(path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{path}: it is not UTF-8 ({error})") from None
