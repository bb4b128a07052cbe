"""The few lines that say what a retag or a repair changed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from packaging.utils import canonicalize_name

from mlwheel.base.globs import matches
from mlwheel.base.text import count, size
from mlwheel.bundle import Bundle
from mlwheel.formats.elf import Edit
from mlwheel.native.search_path import cleaned, is_build_leak, is_portable
from mlwheel.native.systems import MACOS, System, system_of
from mlwheel.rewrite import Rewrite
from mlwheel.wheel.requirements import required_names
from mlwheel.write import Edited
from mlwheel.write.metadata import with_identity

_LABELS = {"build": "build tag", "python": "Python tag", "abi": "ABI tag", "platform": "platform"}


def account(job: Rewrite, repaired: list[Edited], seconds: float) -> list[str]:
    changes = [*_identity(job), *_wheel_info(job), *_consequences(job)]
    if job.stamp.files:
        changes.append(f"stamped {', '.join(job.stamp.files)}")
    changes += _pins(job)
    if job.repair:
        added = {library.member for library in job.bundle.libraries}
        repaired = [result for result in repaired if result.file.name not in added]
        changes += _bundled(job.bundle)
        if system := system_of(job.identity.platform):
            changes += _settled_repairs(job.bundle, repaired, system)
        else:
            changes += _repairs(repaired)
        changes += _idle_edits(job.repair.relink.needed, repaired)
    sizes = f"{size(job.wheel.path.stat().st_size)} -> {size(job.output.stat().st_size)}"
    lines = [*(changes or ["nothing changed"]), f"{sizes} in {seconds:.1f} s"]
    return [f"wrote {job.output}", *(f"  {line}" for line in lines)]


def _change(label: str, old: str, new: str) -> str:
    return f"{label}: {old or 'none'} -> {new or 'none'}"


def _identity(job: Rewrite) -> Iterator[str]:
    # The wheel's identity already has the version of --set-version.
    old = asdict(job.wheel.identity) | {"version": job.wheel.metadata.required("Version")}
    new = asdict(job.identity)
    for part in old:
        if old[part] != new[part]:
            yield _change(_LABELS.get(part, part), old[part], new[part])
    if old == new and job.wheel.path.name != job.output.name:
        yield _change("file name", job.wheel.path.name, job.output.name)


def _wheel_info(job: Rewrite) -> Iterator[str]:
    """Where WHEEL had neither what the old name said nor what the new one says."""
    old, new = job.wheel.identity, job.identity
    if sorted(job.wheel.spelt_tags) not in (sorted(old.tags), sorted(new.tags)):
        yield _change("tags in WHEEL", ", ".join(job.wheel.spelt_tags), ", ".join(new.tags))
    builds = job.wheel.wheel_info.values("Build")
    if builds not in (old.build.split(), new.build.split()):
        yield _change("build tag in WHEEL", ", ".join(builds), new.build)


def _consequences(job: Rewrite) -> Iterator[str]:
    """What is rewritten without an option of its own."""
    wheel = job.wheel
    for folder, moved in wheel.folders_under(job.identity.stem).items():
        if moved != folder:
            yield _change("folder", folder, moved)
    both = wheel.metadata, with_identity(wheel.metadata, job.identity)
    for old, new in zip(*(metadata.values("Requires-Dist") for metadata in both), strict=True):
        if old != new:
            yield _change("requirement", old, new)
    for name, headers in {"METADATA": wheel.metadata, "WHEEL": wheel.wheel_info}.items():
        if headers.is_garbled:
            yield f"{name}: fixed a byte-order mark, a blank first line or a field's letter case"
    for name in wheel.signatures:
        yield f"dropped the signature {name}"


def _pins(job: Rewrite) -> Iterator[str]:
    required = sorted(required_names(job.wheel.metadata))
    for glob in job.siblings:
        if names := [name for name in required if matches(name, [canonicalize_name(glob)])]:
            yield f"requires {', '.join(names)} at =={job.identity.version}"
        else:
            yield f"warning: no requirement matches {glob}"


def _bundled(bundle: Bundle) -> Iterator[str]:
    for library in bundle.libraries:
        yield f"bundled {library.source} as {library.member}"
    for name, provider in bundle.left.items():
        yield f"left {name} to {provider}"


def _idle_edits(edit: Edit, repaired: list[Edited]) -> Iterator[str]:
    """Not errors, since a second repair finds them done."""
    needed = {name for result in repaired for name in result.before.needed}
    dlls = {name.lower() for name in needed if name.lower().endswith(".dll")}
    for name in [*edit.remove_needed, *edit.replace_needed]:
        if name not in needed and name.lower() not in dlls:
            yield f"warning: no selected file needs {name}"


def _settled_repairs(bundle: Bundle, repaired: list[Edited], system: System) -> Iterator[str]:
    signed = ", and signed them ad hoc" if repaired and system is MACOS else ""
    yield f"changed {count(len(repaired), 'native file')}{signed}"
    changes: Counter[str] = Counter()
    for result in repaired:
        before, after = result.before, result.after
        changes.update(f"no longer needs {n}" for n in before.needed if n not in after.needed)
        changes.update(f"needs {n}" for n in after.needed if n not in before.needed)
        changes.update({"has other run paths"} if before.rpath != after.rpath else ())
    yield from (f"{change}: {count(files, 'file')}" for change, files in changes.items())
    yield from (f"{name} adds folders to the search for DLLs" for name in bundle.texts)


def _repairs(repaired: list[Edited]) -> Iterator[str]:
    edited = [result for result in repaired if result.after != result.before]
    yield f"changed {len(edited)} of {count(len(repaired), 'native file')}"

    leaks = dropped = added = unportable = 0
    needed: Counter[str] = Counter()
    for result in edited:
        before = result.before.rpath + result.before.runpath
        after = result.after.rpath + result.after.runpath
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
    if grown := [result.added_bytes for result in edited if result.added_bytes]:
        yield f"{count(len(grown), 'file')} grew, by {size(sum(grown))} in all"
