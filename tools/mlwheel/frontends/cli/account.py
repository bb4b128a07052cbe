"""The few lines that say what a retag or a repair changed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from mlwheel.base.globs import matches
from mlwheel.base.text import count, size
from mlwheel.formats.linkage import Edit
from mlwheel.plan import WheelPlan
from mlwheel.systems.search_path import cleaned, is_build_leak, is_portable
from mlwheel.wheel import Wheel
from mlwheel.wheel.requirements import required_names
from mlwheel.write.metadata import with_identity
from mlwheel.write.natives import Edited

_LABELS = {"build": "build tag", "python": "Python tag", "abi": "ABI tag", "platform": "platform"}


class Job(NamedTuple):
    wheel: Wheel
    plan: WheelPlan
    output: Path


def account(job: Job, repaired: list[Edited], seconds: float) -> list[str]:
    plan, libraries = job.plan, job.plan.of_natives.bundle.libraries
    changes = [*_identity(job), *_wheel_info(job), *_consequences(job)]
    if plan.stamp.files:
        changes.append(f"stamped {', '.join(plan.stamp.files)}")
    changes += _pins(job)
    if plan.request:
        repaired = [result for result in repaired if result.file.name not in libraries]
        changes += (f"bundled {path} as {member}" for member, path in sorted(libraries.items()))
        changes += (f"left {need} to {provider}" for need, provider in plan.of_natives.left.items())
        changes += _repairs(plan, repaired)
        changes += (f"{name} adds folders to the search for libraries" for name in plan.hooked)
        changes += _idle_edits(plan, plan.request.relink.needed, repaired)
    sizes = f"{size(job.wheel.path.stat().st_size)} -> {size(job.output.stat().st_size)}"
    lines = [*(changes or ["nothing changed"]), f"{sizes} in {seconds:.1f} s"]
    return [f"wrote {job.output}", *(f"  {line}" for line in lines)]


def _change(label: str, old: str, new: str) -> str:
    return f"{label}: {old or 'none'} -> {new or 'none'}"


def _identity(job: Job) -> Iterator[str]:
    # The wheel's identity already has the version of --set-version.
    old = asdict(job.wheel.identity) | {"version": job.wheel.metadata.required("Version")}
    new = asdict(job.plan.identity)
    for part in old:
        if old[part] != new[part]:
            yield _change(_LABELS.get(part, part), old[part], new[part])
    if old == new and job.wheel.path.name != job.output.name:
        yield _change("file name", job.wheel.path.name, job.output.name)


def _wheel_info(job: Job) -> Iterator[str]:
    """Where WHEEL had neither what the old name said nor what the new one says."""
    old, new = job.wheel.identity, job.plan.identity
    if sorted(job.wheel.spelt_tags) not in (sorted(old.tags), sorted(new.tags)):
        yield _change("tags in WHEEL", ", ".join(job.wheel.spelt_tags), ", ".join(new.tags))
    builds = job.wheel.wheel_info.values("Build")
    if builds not in (old.build.split(), new.build.split()):
        yield _change("build tag in WHEEL", ", ".join(builds), new.build)


def _consequences(job: Job) -> Iterator[str]:
    """What is rewritten without an option of its own."""
    wheel = job.wheel
    for folder, moved in wheel.folders_under(job.plan.identity.stem).items():
        if moved != folder:
            yield _change("folder", folder, moved)
    both = wheel.metadata, with_identity(wheel.metadata, job.plan.identity)
    for old, new in zip(*(metadata.values("Requires-Dist") for metadata in both), strict=True):
        if old != new:
            yield _change("requirement", old, new)
    for name, headers in {"METADATA": wheel.metadata, "WHEEL": wheel.wheel_info}.items():
        if headers.is_garbled:
            yield f"{name}: fixed a byte-order mark, a blank first line or a field's letter case"
    for name in wheel.signatures:
        yield f"dropped the signature {name}"


def _pins(job: Job) -> Iterator[str]:
    required = sorted(required_names(job.wheel.metadata))
    for glob in job.plan.siblings:
        if names := [name for name in required if matches(name, [canonicalize_name(glob)])]:
            yield f"requires {', '.join(names)} at =={job.plan.identity.version}"
        else:
            yield f"warning: no requirement matches {glob}"


def _idle_edits(plan: WheelPlan, edit: Edit, repaired: list[Edited]) -> Iterator[str]:
    """Not errors, since a second repair finds them done."""
    needed = {plan.system.folded(n) for result in repaired for n in result.outcome.before.needed}
    for name in [*edit.remove_needed, *edit.replace_needed]:
        if plan.system.folded(name) not in needed:
            yield f"warning: no selected file needs {name}"


def _repairs(plan: WheelPlan, repaired: list[Edited]) -> Iterator[str]:
    edited = [result for result in repaired if result.outcome.pieces]
    yield f"changed {len(edited)} of {count(len(repaired), 'native file')}"

    leaks = dropped = added = unportable = 0
    needed: Counter[str] = Counter()
    for result in (one.outcome for one in edited):
        before, after = (
            list(map(plan.system.in_elf_terms, one.rpath + one.runpath))
            for one in (result.before, result.after)
        )
        leaks += sum(is_build_leak(entry) and entry not in after for entry in before)
        unportable += sum(not (is_portable(e) or e in after) for e in cleaned(before))
        added += len(set(after) - set(before))
        dropped += len(before) - len(set(after) & set(before))
        needed.update(f"removed {n}" for n in result.before.needed if n not in result.after.needed)
        needed.update(f"added {n}" for n in result.after.needed if n not in result.before.needed)
    if dropped or added:
        yield (
            f"search paths: added {count(added, 'folder')}; dropped {count(leaks, 'build path')} "
            f"and {dropped - leaks - unportable} repeated or empty"
            + (f", and {count(unportable, 'folder')} of this machine" if unportable else "")
        )
    for change, files in needed.items():
        yield f"NEEDED: {change} in {count(files, 'file')}"
    growth = (one.file.member.size - plan.files[one.file.name].member.size for one in edited)
    if grown := [more for more in growth if more > 0]:
        yield f"{count(len(grown), 'file')} grew, by {size(sum(grown))} in all"
