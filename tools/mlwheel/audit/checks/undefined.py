"""`undefined-symbols`: something in the process defines each symbol that a file uses."""

import itertools
import posixpath
import re
from array import array
from collections.abc import Iterator
from dataclasses import replace

from mlwheel.audit import Check, Finding, Severity, Subject, summed_up
from mlwheel.base.advice import advice
from mlwheel.base.globs import matches
from mlwheel.base.text import listed
from mlwheel.formats.native import is_python_symbol
from mlwheel.formats.symbol_names import demangled

_CHECK = Check.UNDEFINED_SYMBOLS
# The length of the outermost namespace, in the name of a function, a variable or a class's tables.
_NESTED_NAME = re.compile(r"_Z(?:T[VIST]|GV)?N[rVK]*[RO]?(\d+)")
_PLAIN_FUNCTION = re.compile(r"_Z\d+(?!\d|TH|cuda|hip|nccl)")
_FRAMEWORK_NAMESPACE = re.compile("at|c10d?|caffe2|fmt|google|pybind11|sycl|torch")
_UNDEFINED = "it uses {}, which nothing that is loaded with it defines"


def check(subject: Subject) -> Iterator[Finding]:
    yield from _without_device_link(subject)
    yield from _in_variants(subject)
    yield from _in_processes(subject)
    for member in subject.files if subject.system.binds_by_library else ():
        yield from _in_libraries(subject, member)


def _in_libraries(subject: Subject, member: str) -> Iterator[Finding]:
    file, loaded = subject.files[member], subject.walk.files[member]
    for need, library in loaded.inside.items():
        provider = subject.system.builtin_provider(loaded.user, need, subject.context)
        # The process may have the system's already.
        missing = set() if provider and provider.is_system else {*file.bound_imports.get(need, ())}
        owners = [library]
        for owner in owners:
            missing -= subject.files[owner].exported_among(missing)
            below = {
                subject.walk.files[owner].inside.get(n) for n in subject.files[owner].reexported
            }
            missing = set() if None in below else missing
            owners += (other for other in below if other and other not in owners)
        severity: Severity = "warning" if need in file.optional else subject.severity_in(member)
        cause = f"it uses {{}}, which the wheel's {library} does not export"
        finding = Finding(
            _CHECK, member, f"{cause}. Ship the library that it was linked to", "", severity
        )
        yield from summed_up(missing, finding, subject.options.waivers)


def _without_device_link(subject: Subject) -> Iterator[Finding]:
    """No library of NVIDIA's has these, whatever else is unknown: the device link defines them."""
    for member, file in subject.files.items():
        for name in filter(_is_of_device_link, file.free_imports):
            near = {
                one for some in subject.walk.processes.values() if member in some for one in some
            }
            if not any(subject.files[one].exported_among([name]) for one in near):
                message = (
                    f"it uses {name}: it has relocatable device code (-rdc), and no device link. "
                    "Set `rdc = True` on the .cu files that use it, or link `nvcc -dlink`'s result"
                )
                yield Finding(_CHECK, member, message, name)


def _is_of_device_link(symbol: str) -> bool:
    return symbol.startswith("__cudaRegisterLinkedBinary_")


def _in_processes(subject: Subject) -> Iterator[Finding]:
    """Python and ctypes bind every symbol at once, so one that is missing fails the import."""
    scopes = _Scopes(subject)
    missing: dict[str, dict[str, Severity]] = {}
    for first in subject.walk.processes:
        for member, name, severity in scopes.missing(first):
            if missing.setdefault(member, {}).get(name) != "error":
                missing[member][name] = severity
    for member, found in missing.items():
        for severity in sorted(set(found.values())):
            names = [n for n in found if found[n] == severity and not _is_of_device_link(n)]
            form = Finding(_CHECK, member, _UNDEFINED, severity=severity)
            for one in summed_up(names, form, subject.options.waivers):
                library = min(scopes.owners.get(one.symbol, ()), default=None)
                library = library or subject.system.owner_of(one.symbol)
                fix = (
                    f"Link {library or 'the library that has it'}. If another package loads that "
                    f"as RTLD_GLOBAL first, waive {_CHECK}:{member}"
                )
                yield replace(one, message=f"{one.message}. {fix}")


class _Scopes:
    """Looks symbols up among the files that are loaded together."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._loading = subject, (loading := subject.walk)
        self._facts = facts = subject.files
        imports = {member: _imports(subject, member) for member in facts}
        self.owners = _owners(subject, {name for names in imports.values() for name in names})
        self._imports = {member: self._by_owners(names) for member, names in imports.items()}
        self._hosts = {
            member
            for first, members in loading.processes.items()
            if facts[first].entry_points or facts[first].is_program or facts[first].opens
            for member in members
        }
        self._opened = {name for own in facts.values() for name in own.opens}

    def missing(self, first: str) -> Iterator[tuple[str, str, Severity]]:
        members = set(self._loading.processes[first])
        resolved = self._subject.natives[first].unresolved
        if (resolved and resolved.release) or any(self._facts[m].fault for m in members):
            return
        outside = {name for member in members for name in self._loading.files[member].outside}
        system, platform = self._subject.system, self._subject.wheel.identity.platform
        unknown = {name for name in outside if not system.knows_symbols_of(name)}
        if unknown and resolved and not resolved.absent:
            # The rules have read the libraries that it was linked to.
            members, unknown = {first}, set()
            imports = {first: self._by_owners(resolved.symbols)}
        elif all(map(self._subject.providers.holding, unknown)):
            imports = self._imports
        else:
            return
        for member in sorted(members):
            linked = self._facts[member].linkage.needed
            unmet = (
                names for owners, names in imports[member].items() if owners.isdisjoint(members)
            )
            for name in itertools.chain.from_iterable(unmet):
                if system.defines(name, outside, linked, platform):
                    continue
                if not unknown:
                    if severity := self._severity(first, member, name):
                        yield member, name, severity
                elif _looks_like_its_own(name) and name not in self.owners:
                    yield member, name, "warning"

    def _by_owners(self, names: list[str]) -> dict[frozenset[str], list[str]]:
        """Thousands of names have the same few owners, and are looked up in each process."""
        groups: dict[frozenset[str], list[str]] = {}
        for name in names:
            groups.setdefault(frozenset(self.owners.get(name, ())), []).append(name)
        return groups

    def _severity(self, first: str, member: str, name: str) -> Severity | None:
        start, code, owners = self._facts[first], self._subject.code, self.owners.get(name, set())
        if start.is_program:
            may_work = not self._facts[member].binds_now
        elif not start.entry_points and not self._hosts.isdisjoint(owners):
            # A plug-in takes such symbols from the file that opens it.
            return None
        else:
            # Code that opens a file chooses the flags. musl has a few symbols that glibc lacks.
            may_work = (
                any(posixpath.basename(file) in self._opened for file in [first, *owners])
                or code.may_share_symbols(owners, self._is_known)
                or (self._subject.system.shares_symbols and self._may_be_imported_first(owners))
                or code.may_open_lazily(first)
                or "musllinux" in self._subject.wheel.identity.platform
                or bool(owners and not (start.entry_points or code.opens(first)))
            )
        return "warning" if may_work else self._subject.severity_in(member)

    def _may_be_imported_first(self, owners: set[str]) -> bool:
        """The rules let the linker leave any symbol open, so there it is a slip."""
        is_possible = owners or self._subject.providers.always_required
        return bool(is_possible) and not self._subject.options.is_from_ml_wheel

    def _is_known(self, name: str) -> bool:
        """Whether a library that code opens is the wheel's or the system's, in any version."""
        subject, stem = self._subject, name.lower().partition(".")[0]
        if any(posixpath.basename(m).lower().partition(".")[0] == stem for m in subject.files):
            return True
        user = next(iter(subject.walk.files.values())).user
        names = (name + version for version in ("", ".1", ".2", ".6"))
        found = (subject.system.builtin_provider(user, one, subject.context) for one in names)
        return any(provider and provider.is_system for provider in found)


def _looks_like_its_own(symbol: str) -> bool:
    """A C++ name that neither torch nor a GPU library is likely to define."""
    if (namespace := _namespace(symbol)) is None:
        return bool(_PLAIN_FUNCTION.match(symbol))
    return not _FRAMEWORK_NAMESPACE.fullmatch(namespace)


def _imports(subject: Subject, member: str) -> list[str]:
    """The linker has seen each of the others in a library that the wheel does not replace."""
    file = subject.files[member]
    inside = () if subject.system.binds_by_library else subject.walk.files[member].inside
    bound = [name for library in inside for name in file.bound_imports.get(library, [])]
    return [name for name in file.free_imports + bound if not is_python_symbol(name)]


def _owners(subject: Subject, names: set[str]) -> dict[str, set[str]]:
    """The members that export each name, in one pass over each."""
    by_hash: dict[int, list[str]] = {}
    for name in names:
        for value in subject.system.file_type.hashes_of(name):
            by_hash.setdefault(value, []).append(name)
    owners: dict[str, set[str]] = {}
    for member, file in subject.files.items():
        for value in filter(by_hash.__contains__, array("I", file.export_hashes)):
            for name in by_hash[value]:
                owners.setdefault(name, set()).add(member)
    return owners


def _in_variants(subject: Subject) -> Iterator[Finding]:
    packages = [package for _, package in subject.providers.pairs]
    for member in subject.files:
        result = subject.natives[member].unresolved
        if result is None or not result.release:
            continue
        # If the audit has all of a package's libraries, nothing absent defines its namespaces.
        settled = {
            namespace
            for package in packages
            if any(matches(name, package.libraries) for name in result.read)
            and not any(matches(name, package.libraries) for name in result.absent)
            for namespace in package.namespaces
        }
        symbols = [name for name in result.symbols if not _is_of_device_link(name)]
        unknown = [s for s in symbols if result.absent and _namespace(s) not in settled]
        for symbol in sorted(set(symbols) - set(unknown)):
            message = (
                f"the variant for {result.release} uses {demangled(symbol)}, which is defined by "
                f"none of its libraries ({listed(result.read) or 'it has none'}), Python or the "
                "system. Avoid it for that release, or link the library that has it"
            )
            yield Finding(_CHECK, member, message, demangled(symbol), symbol=symbol)
        if unknown:
            option = f"pass its folder with --provider {result.release}=DIR"
            fix = advice(command=option, rule="list it in the extension's `audit_libraries`")
            message = (
                f"the audit was not given {listed(result.absent)} for {result.release}, so nothing "
                f"shows that it defines {listed(unknown, demangled)}. Link the variant to it, "
                f"or {fix}"
            )
            yield Finding(_CHECK, member, message, result.absent[0], "warning")


def _namespace(symbol: str) -> str | None:
    start = _NESTED_NAME.match(symbol)
    return symbol[start.end() : start.end() + int(start[1])] if start else None
