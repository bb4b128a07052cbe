"""`mlwheel diff`: how two wheels differ in metadata, members, sizes and dynamic entries."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

from mlwheel.base.errors import blame
from mlwheel.base.progress import Progress
from mlwheel.base.text import count, show, size
from mlwheel.formats.linkage import Linkage
from mlwheel.frontends.cli.bar import progress_bar
from mlwheel.systems import HEAD_SIZE, system_of
from mlwheel.wheel import Headers, Wheel, WheelFile, open_wheel

_Pair = tuple[WheelFile, WheelFile]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_run)
    parser.add_argument("old", type=Path, metavar="OLD")
    parser.add_argument("new", type=Path, metavar="NEW")


def _run(args: argparse.Namespace) -> None:
    with open_wheel(args.old) as old, open_wheel(args.new) as new, progress_bar() as progress:
        lines = list(_differences(old, new, progress))
    show(*lines)


def _differences(old: Wheel, new: Wheel, progress: Progress) -> Iterator[str]:
    yield from (f"--- {old.path}", f"+++ {new.path}")
    yield from _section("METADATA", _fields(old.metadata, new.metadata))
    yield from _section("WHEEL", _fields(old.wheel_info, new.wheel_info))

    before, after = _members(old), _members(new)
    shared = {name: (before[name], after[name]) for name in sorted(before.keys() & after.keys())}
    changed = {name: pair for name, pair in shared.items() if _differ(*pair)}
    natives = {name for name, pair in changed.items() if _are_native(old, new, pair)}
    progress.begin("reading", sum(file.member.size for name in natives for file in changed[name]))

    lines = []
    for name in sorted(before.keys() | after.keys()):
        if name not in shared:
            sign, file = ("-", before[name]) if name in before else ("+", after[name])
            lines.append(f"{sign} {file.name} ({count(file.member.size, 'byte')})")
        elif name in changed:
            lines.append(f"~ {after[name].name} ({_what_changed(*changed[name])})")
        if name in natives:
            linkages = _linkage(old, before[name], progress), _linkage(new, after[name], progress)
            lines += (f"    {line}" for line in _dynamic_entries(*linkages))
    yield from _section("members", lines)

    added, removed = len(after) - len(shared), len(before) - len(shared)
    same = len(shared) - len(changed)
    yield f"{added:,} added, {removed:,} removed, {len(changed):,} changed, {same:,} the same"
    for label, sizes in {
        "size": [wheel.path.stat().st_size for wheel in (old, new)],
        "unpacked": [sum(f.member.size for f in files.values()) for files in (before, after)],
    }.items():
        yield f"{label}: {size(sizes[0])} -> {size(sizes[1])} ({sizes[1] - sizes[0]:+,} bytes)"


def _section(title: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield title
        yield from (f"  {line}" for line in lines)


def _removed_and_added(old: Sequence[str], new: Sequence[str]) -> list[str]:
    before, after = dict.fromkeys(old), dict.fromkeys(new)
    removed = [f"- {text}" for text in before if text not in after]
    return removed + [f"+ {text}" for text in after if text not in before]


def _fields(old: Headers, new: Headers) -> list[str]:
    before, after = ([f"{k}: {' '.join(v.split())}" for k, v in h.fields] for h in (old, new))
    bodies = [(headers.body or "").strip().splitlines() for headers in (old, new)]
    lines = _removed_and_added(before, after)
    return lines if bodies[0] == bodies[1] else [*lines, "~ the description"]


def _members(wheel: Wheel) -> dict[str, WheelFile]:
    """By a name that has no version in it, so that a retag does not move every data file."""
    return {wheel.path_under("", name): file for name, file in wheel.files.items()}


def _same_content(old: WheelFile, new: WheelFile) -> bool:
    comparable = len(old.digest) == len(new.digest)
    same_zip = (old.member.size, old.member.crc) == (new.member.size, new.member.crc)
    return same_zip and (old.digest == new.digest or not comparable)


def _differ(old: WheelFile, new: WheelFile) -> bool:
    return not _same_content(old, new) or old.member.executable != new.member.executable


def _what_changed(old: WheelFile, new: WheelFile) -> str:
    changes = []
    if old.member.size != new.member.size:
        changes.append(f"{old.member.size:,} -> {count(new.member.size, 'byte')}")
    elif not _same_content(old, new):
        changes.append(f"other content, {count(new.member.size, 'byte')}")
    if old.member.executable != new.member.executable:
        changes.append("now executable" if new.member.executable else "no longer executable")
    return "; ".join(changes)


def _are_native(old: Wheel, new: Wheel, pair: _Pair) -> bool:
    for wheel, file in zip((old, new), pair, strict=True):
        with blame(wheel.path):
            if not system_of(wheel.identity.platform).is_native(file.head(HEAD_SIZE)):
                return False
    return not _same_content(*pair)


def _linkage(wheel: Wheel, file: WheelFile, progress: Progress) -> Linkage:
    with blame(wheel.path), file.spooled(None, progress.advance) as copy, blame(file.name):
        slices = system_of(wheel.identity.platform).read(copy, quickly=True)
        return Linkage.merged([one.linkage for one in slices])


def _dynamic_entries(old: Linkage, new: Linkage) -> Iterator[str]:
    for tag, before, after in [
        ("SONAME", [old.soname] if old.soname else [], [new.soname] if new.soname else []),
        ("NEEDED", list(old.needed), list(new.needed)),
        ("RPATH", list(old.rpath), list(new.rpath)),
        ("RUNPATH", list(old.runpath), list(new.runpath)),
    ]:
        lines = _removed_and_added(
            *([f"{tag} {e or '(empty)'}" for e in v] for v in (before, after))
        )
        if before != after and not lines:
            lines = [f"~ {tag}: the same entries, in another order or number"]
        yield from lines
