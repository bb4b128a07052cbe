"""Runs the checks on one wheel."""

import importlib.util
import pkgutil
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from mlwheel.audit import Check, Finding, Native, Options, Subject, variants
from mlwheel.audit.checks.each_file import foreign_libraries
from mlwheel.audit.packaging_checks.archive import FIX
from mlwheel.audit.report import Report
from mlwheel.audit.waivers import check_waiver, waive
from mlwheel.base.errors import InputError, blame
from mlwheel.base.progress import Progress
from mlwheel.systems import system_of
from mlwheel.systems.python_code import PythonCode
from mlwheel.systems.reading import read_natives
from mlwheel.wheel import open_wheel
from mlwheel.wheel.reader import MisnamedError

_Natives = Mapping[str, Native]


def audit_wheel(
    path: Path, options: Options, progress: Progress, known: _Natives | None = None
) -> Report:
    """`known` has the native files that an earlier action has read."""
    for key, reason in options.waivers.items():
        check_waiver(key, reason)
    with ExitStack() as stack:
        try:
            wheel = stack.enter_context(open_wheel(path, may_lack_files=True))
        except InputError as error:
            fix = "" if isinstance(error, MisnamedError) else f". {FIX}"
            return Report(path.name, [Finding(Check.ARCHIVE, path.name, error.reason + fix)])
        system = system_of(wheel.identity.platform)
        bare = Subject(wheel, options, system, PythonCode(wheel.files.values()))
        with blame(path), ThreadPoolExecutor(1) as pool:
            # These run while the largest file inflates.
            early = pool.submit(list, _run("mlwheel.audit.packaging_checks", bare))
            natives, damage = _read(bare, known or {}, progress)
            if damage:
                return Report(path.name, damage)
            findings: list[Finding] = early.result()
        cpus = system.cpus_in(wheel.identity.platform) or [""]
        subjects = [replace(bare, natives=natives, cpu=cpu) for cpu in cpus]
        for subject in subjects:
            for package in ("mlwheel.audit.checks", f"{system.__module__}.checks"):
                findings += _run(package, subject)
        lowest = _lowest_tag(subjects)

    standing, waived = waive(findings, options.waivers, path.name)
    files = ((member, file) for member, one in natives.items() for file in one.slices)
    gpus = {m: list(file.gpu.architectures) for m, file in files if file.gpu.architectures}
    savings = {member: one.hiding_saves for member, one in natives.items() if one.hiding_saves}
    return Report(path.name, standing, *lowest, gpus, waived, savings)


def _run(name: str, subject: Subject) -> Iterator[Finding]:
    """The `check` of a module, or of each module in a package."""
    module = importlib.util.find_spec(name) and importlib.import_module(name)
    yield from getattr(module, "check", lambda _: ())(subject)
    for inner in pkgutil.iter_modules(getattr(module, "__path__", ())):
        yield from _run(f"{name}.{inner.name}", subject)


def _read(subject: Subject, known: _Natives, progress: Progress) -> tuple[_Natives, list[Finding]]:
    wheel, system = subject.wheel, subject.system
    natives = {
        member: native
        for member, native in known.items()
        if member in wheel.files and isinstance(native.slices[0], system.file_type)
    }
    others = [file for member, file in wheel.files.items() if member not in natives]
    found, damage = read_natives(system, others, progress)
    if damage:
        return {}, [Finding(Check.ARCHIVE, m, f"{damage[m]}. {FIX}") for m in sorted(damage)]
    own = {system.key(member): wheel.files[member].spooled for member in sorted({*natives, *found})}
    for member, slices in found.items():
        with blame(member):
            unresolved = variants.of_member(
                system, member, slices[0], own, subject.options.releases
            )
        natives[member] = Native(slices, unresolved=unresolved)
    return dict(sorted(natives.items())), []


def _lowest_tag(subjects: list[Subject]) -> tuple[str, str]:
    subject = subjects[0]
    if walks := [one.walk for one in subjects if one.files]:
        return subject.system.lowest_tag(walks)
    for member, native in subject.natives.items():
        if cpu := native.slices[0].cpu:
            return subject.system.tag_for(cpu), f"{member} is for that CPU"
    for member, system in foreign_libraries(subject):
        for slices in read_natives(system, [subject.wheel.files[member]], Progress())[0].values():
            return system.tag_for(slices[0].cpu), f"{member} is for that CPU"
    return "any", ""
