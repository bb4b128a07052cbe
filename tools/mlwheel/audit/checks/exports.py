"""`exports`: an extension has its entry point, and one that the rules built has little else."""

import posixpath
from collections.abc import Iterator

from mlwheel.audit import Check, Finding, Severity, Subject, summed_up
from mlwheel.audit.extensions import ExtensionName, is_for_import, modules
from mlwheel.audit.variants import release_of
from mlwheel.base.advice import advice
from mlwheel.base.text import listed

_LEAK = "it exports {}, which other modules could bind to. Hide that, or list it in `exports`"


def check(subject: Subject) -> Iterator[Finding]:
    yield from _not_libraries(subject)
    plain = {member: name for member, name in modules(subject).items() if not name.is_marked}
    for member, file in subject.files.items():
        native, name = subject.natives[member], ExtensionName.of(member)
        wanted = name.entry_points if name and name.is_marked else [native.entry_point]
        is_missing = wanted[0] and set(wanted).isdisjoint(file.entry_points)
        if is_missing and (native.entry_point or is_for_import(subject, member)):
            yield _lacking(member, wanted[0], file.entry_points, "error")
        elif member in plain:
            yield from _misnamed(subject, member, plain[member].entry_points, file.entry_points)
        # Where each import names its library, another module cannot bind to one by chance.
        severity: Severity = "warning" if subject.system.binds_by_library else "error"
        leak = Finding(Check.EXPORTS, member, _LEAK, severity=severity)
        yield from summed_up(native.unlisted_exports, leak, subject.options.waivers)


def _lacking(member: str, wanted: str, others: list[str], severity: Severity) -> Finding:
    fix = "Define that with PyMODINIT_FUNC, and keep it visible"
    fix += advice(command="", rule=". For torch operators without a module, use `torch_library`")
    if others:
        fix = f"It has {listed(others)}: rename the file or the module"
    message = f"it does not export {wanted}, so Python cannot import it. {fix}"
    return Finding(Check.EXPORTS, member, message, wanted, severity)


def _misnamed(
    subject: Subject, member: str, wanted: list[str], own: list[str]
) -> Iterator[Finding]:
    if not set(wanted).isdisjoint(own) or release_of(member, own):
        return
    # A loader module takes any name.
    names = [symbol.partition("_")[2] for symbol in own]
    if not (subject.code.imports_by_path(member, names) or subject.code.opens(member)):
        # TensorFlow's pywrap leaves such a spare copy of a module.
        files, folder = subject.wheel.files, posixpath.dirname(member)
        named = (files.get(posixpath.join(folder, f"{module}.so")) for module in names)
        is_spare = any(file and file.digest == files[member].digest for file in named)
        yield _lacking(member, wanted[0], own, "warning" if is_spare else "error")


def _not_libraries(subject: Subject) -> Iterator[Finding]:
    system = subject.system
    for member in subject.wheel.files if subject.cpu else ():
        if member.endswith(system.extension_suffix) and member not in subject.natives:
            name = ExtensionName.of(member)
            if (
                name
                and name.is_marked
                and system.suffix_word in (name.platform or system.suffix_word)
            ):
                message = (
                    f"it is named as an extension, and is not a shared library for {system.name}. "
                    "Ship the built file, not a placeholder or a Git LFS pointer"
                )
                yield Finding(Check.EXPORTS, member, message)
