"""Runs the checks on one wheel."""

import posixpath
import zipfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from mlwheel.audit.checks import (
    archive,
    binaries,
    exports,
    extensions,
    file_names,
    gpu,
    hygiene,
    imports,
    libraries,
    loadable,
    macos,
    platform_tag,
    pypi,
    python_abi,
    stable_abi,
    undefined,
    variant,
    windows,
    zip_form,
)
from mlwheel.audit.contents import read_binaries, read_contents
from mlwheel.audit.loading import load_all
from mlwheel.audit.report import Report
from mlwheel.audit.subject import Finding, Native, Options, Subject
from mlwheel.audit.waivers import check_waiver, waive
from mlwheel.base.errors import InputError, blame
from mlwheel.base.progress import Progress
from mlwheel.native import systems
from mlwheel.wheel import open_wheel
from mlwheel.wheel.reader import MisnamedError


def audit_wheel(
    path: Path, options: Options, progress: Progress, known: Mapping[str, Native] | None = None
) -> Report:
    """`known` has the native files that an earlier action has read."""
    for key, reason in options.waivers.items():
        check_waiver(key, reason)
    with ExitStack() as stack:
        try:
            wheel = stack.enter_context(open_wheel(path, may_lack_files=True))
        except InputError as error:
            fix = "" if isinstance(error, MisnamedError) else f". {archive.FIX}"
            return Report(path.name, [Finding("archive", path.name, error.reason + fix)])
        if system := systems.system_of(wheel.identity.platform):
            with blame(path):
                return _audit_for(system, Subject(wheel, {}, options), progress)
        with blame(path), ThreadPoolExecutor(1) as pool:
            # These need no native file, so they run while the largest one inflates.
            early = pool.submit(_check_archive, Subject(wheel, {}, options))
            natives, damage = read_contents(wheel, known or {}, options, progress)
            if damage:
                return Report(path.name, damage)
            findings = early.result()

        everything = Subject(wheel, natives, options)
        findings += platform_tag.check_cpus(everything)
        # A file for another CPU is never loaded, so nothing else about it matters.
        subject = Subject(wheel, platform_tag.for_the_target(everything), options)
        loading = load_all(wheel, {member: n.facts for member, n in subject.natives.items()})
        findings += platform_tag.check(subject, loading.files)
        findings += python_abi.check(subject, loading.files)
        facts = {member: native.facts for member, native in subject.natives.items()}
        findings += extensions.check(
            subject,
            {
                member: one.entry_points
                for member, one in facts.items()
                if (one.entry_points or one.python_imports) and not one.is_executable
            },
            {name for one in facts.values() for name in one.linkage.needed},
        )
        for module in (libraries, loadable, undefined, stable_abi):
            findings += module.check(subject, loading)
        for module in (hygiene, exports, gpu, variant, imports):
            findings += module.check(subject)
        lowest = platform_tag.lowest(subject, loading.files, everything)

    standing, waived = waive(findings, options.waivers, path.name)
    gpus = {m: n.facts.gpu_architectures for m, n in natives.items() if n.facts.gpu_architectures}
    return Report(path.name, standing, *lowest, gpus, waived)


def _audit_for(system: systems.System, subject: Subject, progress: Progress) -> Report:
    wheel, options = subject.wheel, subject.options
    if options.gpu_architectures or options.stable_abi:
        raise InputError(f"GPU code and torch's stable ABI cannot be checked for {system.name} yet")
    files, damage = read_binaries(wheel, system.format, progress)
    if damage:
        return Report(wheel.path.name, damage)
    findings = [*_check_archive(subject), *file_names.check(wheel, system), *imports.check(subject)]
    shipped = systems.Shipped(system, files, wheel.metadata, options.provided)
    findings += binaries.check(subject, system, shipped)
    findings += extensions.check(
        subject,
        {member: files[member][0].entry_points for member in shipped.extensions},
        {posixpath.basename(n) for some in files.values() for n in systems.merged(some).needed},
    )
    essential = []
    # A file for another CPU is never loaded, so nothing else about it matters.
    for usable in map(shipped.only, systems.promises(wheel.identity.platform)):
        findings += (windows if system is systems.WINDOWS else macos).check(subject, usable)
        essential += [one for member in usable.essential for one in usable.files[member]]
    standing, waived = waive(findings, options.waivers, wheel.path.name)
    lowest = systems.lowest(wheel.identity.platform, essential), ""
    if not files:
        # It is pure, or a wheel for Linux under a wrong tag.
        as_elf = Subject(wheel, read_contents(wheel, {}, options, progress)[0], options)
        lowest = platform_tag.lowest(subject, {}, as_elf)
    return Report(wheel.path.name, standing, *lowest, waived=waived)


def _check_archive(subject: Subject) -> list[Finding]:
    with zipfile.ZipFile(subject.wheel.path) as entries:
        return [f for module in (archive, zip_form, pypi) for f in module.check(subject, entries)]
