"""The few lines that say what a retag or a repair changed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from packaging.utils import canonicalize_name

from mlwheel.elf import Edit
from mlwheel.globs import matches
from mlwheel.native.search_path import is_build_leak
from mlwheel.rewrite import Repaired, Rewrite
from mlwheel.text import count, size
from mlwheel.wheel.requirements import required_names

_LABELS = {"build": "build tag", "python": "Python tag", "abi": "ABI tag", "platform": "platform"}


def account(job: Rewrite, repaired: list[Repaired], seconds: float) -> str:
    old, new = asdict(job.wheel.identity), asdict(job.identity)
    changes = [
        f"{_LABELS.get(part, part)}: {old[part] or 'none'} -> {new[part] or 'none'}"
        for part in old
        if old[part] != new[part]
    ]
    if job.stamp.files:
        changes.append(f"stamped {', '.join(job.stamp.files)}")
    changes += _pins(job)
    if job.repair:
        changes += [*_repairs(repaired), *_idle_edits(job.repair.relink.needed, repaired)]
    sizes = f"{size(job.wheel.path.stat().st_size)} -> {size(job.output.stat().st_size)}"
    lines = [*(changes or ["nothing changed"]), f"{sizes} in {seconds:.1f} s"]
    return "\n  ".join([f"wrote {job.output}", *lines])


def _pins(job: Rewrite) -> Iterator[str]:
    required = sorted(required_names(job.wheel.metadata))
    for glob in job.siblings:
        if names := [name for name in required if matches(name, [canonicalize_name(glob)])]:
            yield f"requires {', '.join(names)} at =={job.identity.version}"
        else:
            yield f"warning: no requirement matches {glob}"


def _idle_edits(edit: Edit, repaired: list[Repaired]) -> Iterator[str]:
    """Not errors, since a second repair finds them done."""
    needed = {name for result in repaired for name in result.before.needed}
    for name in [*edit.remove_needed, *edit.replace_needed]:
        if name not in needed:
            yield f"warning: no selected file needs {name}"


def _repairs(repaired: list[Repaired]) -> Iterator[str]:
    edited = [result for result in repaired if result.after != result.before]
    yield f"changed {len(edited)} of {count(len(repaired), 'native file')}"

    leaks = dropped = added = 0
    needed: Counter[str] = Counter()
    for result in edited:
        before = result.before.rpath + result.before.runpath
        after = result.after.rpath + result.after.runpath
        leaks += sum(map(is_build_leak, before))
        added += len(set(after) - set(before))
        dropped += len(before) - len(set(after) & set(before))
        needed.update(f"removed {n}" for n in result.before.needed if n not in result.after.needed)
        needed.update(f"added {n}" for n in result.after.needed if n not in result.before.needed)
    if dropped or added:
        yield (
            f"search paths: added {count(added, 'folder')}; dropped {count(leaks, 'build path')} "
            f"and {dropped - leaks} repeated or empty"
        )
    for change, files in needed.items():
        yield f"NEEDED: {change} in {count(files, 'file')}"
    if grown := [result.added_bytes for result in edited if result.added_bytes]:
        yield f"{count(len(grown), 'file')} grew, by {size(sum(grown))} in all"
