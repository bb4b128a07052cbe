"""`stable-abi`: a file for torch's stable ABI uses nothing else of torch, and nothing too new."""

import re
from collections.abc import Iterator

from mlwheel.audit import Check, Finding, Subject, summed_up
from mlwheel.formats.symbol_names import demangled
from mlwheel.providers.stable_abi import first_releases, is_stable_name, parse_release

_CHECK = Check.STABLE_ABI
_MANGLED_NAMESPACE = re.compile(r"2at|3c10|4c10d|6caffe2|5torch")
_STANDARD_NAME = re.compile(r"_Z(T[VIST])?(N[KRO]*)?S[tsiod]")
_UNSTABLE_NAME = re.compile(r"\b(at|c10d?|caffe2|torch(?!::stable|::headeronly))::")


def check(subject: Subject) -> Iterator[Finding]:
    asked = subject.options.stable_abi
    targets = dict.fromkeys(subject.files if asked else (), asked)
    for member in subject.files:
        native = subject.natives[member]
        for loaded in _with_libraries(subject, member) if native.stable_abi else ():
            older = min(
                targets.get(loaded, native.stable_abi), native.stable_abi, key=parse_release
            )
            targets[loaded] = older
    for member, target in targets.items():
        yield from _check_file(subject, member, target, _with_libraries(subject, member)[1:])


def _with_libraries(subject: Subject, member: str) -> list[str]:
    members = [member]
    for user in members:
        members += [m for m in subject.walk.files[user].inside.values() if m not in members]
    return members


def _check_file(
    subject: Subject, member: str, target: str, libraries: list[str]
) -> Iterator[Finding]:
    native, known = subject.natives[member], first_releases()
    from_torch = set(native.unresolved.from_torch if native.unresolved else ())
    file, own = subject.files[member], [subject.files[library] for library in libraries]
    for need in filter(subject.providers.is_of_torch, subject.walk.files[member].outside):
        from_torch.update(file.bound_imports.get(need, ()))
    names = [
        name
        for name in sorted({*file.free_imports, *from_torch})
        if (name in from_torch or is_stable_name(name) or _is_in_its_namespaces(name))
        and not any(other.exported_among([name]) for other in own)
    ]
    borrowed = [n for n in names if _STANDARD_NAME.match(n) and not _is_in_its_namespaces(n)]
    unstable = [name for name in names if not (is_stable_name(name) or name in borrowed)]
    message = (
        "it uses {}, outside torch's stable ABI. Use only the headers "
        "in torch/csrc/stable and torch/headeronly, or build it for each torch release"
    )
    yield from summed_up(unstable, Finding(_CHECK, member, message), subject.options.waivers)
    message = (
        "it takes {} from torch's copy of the C++ library, which a "
        "later torch may lack. Have the C++ toolchain name -lstdc++ among its link flags"
    )
    finding = Finding(_CHECK, member, message, severity="warning")
    yield from summed_up(borrowed, finding, subject.options.waivers)

    wanted, newest = parse_release(target), max(known.values())
    for name in filter(is_stable_name, names):
        if name in known and known[name] > wanted:
            cause = "which came with torch {}.{}".format(*known[name])
        elif name not in known and wanted <= newest:
            cause = "which is not in the stable ABI of torch {}.{}".format(*newest)
        else:
            continue
        message = (
            f"it uses {name}, {cause}, and it is for {target}. Avoid that, or raise the target"
        )
        yield Finding(_CHECK, member, message, name)


def _is_in_its_namespaces(symbol: str) -> bool:
    """Or it takes a type from there, whose layout may change."""
    return bool(_MANGLED_NAMESPACE.search(symbol) and _UNSTABLE_NAME.search(demangled(symbol)))
