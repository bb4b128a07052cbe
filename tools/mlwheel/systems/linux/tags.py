"""The libraries and symbol versions that a platform tag promises, and the lowest true tag."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mlwheel.base.advice import advice
from mlwheel.base.errors import InputError
from mlwheel.formats.elf import ElfFile
from mlwheel.formats.native import NativeFile
from mlwheel.formats.symbol_names import demangled
from mlwheel.systems.context import Node
from mlwheel.systems.edits import UnprovedTagError
from mlwheel.systems.linux import policy
from mlwheel.systems.linux.policy import Policy
from mlwheel.systems.walk import Walk


class Violation(NamedTuple):
    """What a file needs beyond a policy."""

    about: str
    need: str
    symbol: str = ""

    @property
    def is_minor(self) -> bool:
        """The build images of recent tags compile for this CPU, and every one since 2011 has it."""
        return self.about == "x86-64-v2"

    def __str__(self) -> str:
        return f"{demangled(self.symbol)} of {self.need}" if self.symbol else self.need


def implied(tag: str) -> list[str]:
    if not (promised := policy.policy_for(tag)):
        return []
    older = (p for p in policy.policies(promised.family, promised.cpu) if p.level <= promised.level)
    return [f"linux_{promised.cpu}", *(spelling for one in older for spelling in one.spellings)]


def to_try(platform: str, asked: str, files: Sequence[NativeFile]) -> list[str]:
    """An older policy allows fewer libraries, so each has a closure of its own."""
    cpus = sorted({file.cpu for file in files})
    cpu = policy.cpu_of((asked or platform).partition(".")[0]) or cpus[0]
    if cpu not in cpus:
        raise InputError(
            f"its native files are for {', '.join(cpus)}, so it cannot be {asked or platform}"
        )
    needed = {name for file in files if file.cpu == cpu for name in file.linkage.needed}
    is_musl = any(name.startswith(("libc.musl-", "ld-musl-")) for name in needed)
    # musl has no symbol versions, so nothing shows that an older one would do.
    if not asked and (is_musl or "musllinux" in platform):
        asked = platform.partition(".")[0]
        if not asked.startswith("musllinux"):
            tag = f"musllinux_1_2_{cpu}"
            way = advice(command=f"--plat {tag}", rule=f'`platform = "{tag}"`')
            raise InputError(f"it is built on musl. Name its tag, as in {way}")
    if is_musl and not asked.startswith("musllinux"):
        raise InputError(f"it is built on musl, so it cannot be {asked}")
    found = [policy.policy_for(asked)] if asked else policy.policies("manylinux", cpu)
    if not any(found):
        raise InputError(f"no policy is known for {asked or cpu}")
    return [one.tag for one in found if one]


def proved(walks: Sequence[Walk[Any]]) -> str:
    """With the tag's older spelling too, which pip needs before 20.3."""
    (walk,) = walks
    promised = policy.governing(walk.context.platform, next(iter(walk.natives.values())).cpu)
    # The last of each file is its newest.
    worst = {node: found for node, found in violations(walk, promised) if not found.is_minor}
    for node, violation in worst.items():
        raise UnprovedTagError(f"{node} needs {violation}, which {promised.tag} does not promise")
    return ".".join(sorted(promised.spellings))


def lowest(walks: Sequence[Walk[Any]]) -> tuple[str, str]:
    walk, providers = walks[0], walks[0].context.providers
    for member, file in walk.natives.items():
        for need, provider in walk.files[member].outside.items():
            is_declared = providers.is_provided(need) or providers.holding(need)
            if not (is_declared or (provider and provider.is_system)):
                return f"linux_{file.cpu}", f"{member} needs {need}"
    return lowest_by_symbols(walk)


def lowest_by_symbols(walk: Walk[Any]) -> tuple[str, str]:
    cpu, platform = next(iter(walk.natives.values())).cpu, walk.context.platform
    candidates = policy.policies("manylinux", cpu)
    if "musllinux" in platform:
        candidates = list(filter(None, map(policy.policy_for, platform.split("."))))
    cause = ""
    for candidate in candidates:
        if not (found := list(violations(walk, candidate))):
            return candidate.tag, cause
        member, violation = min(found, key=lambda pair: not pair[1].about.startswith("GLIBC_"))
        cause = f"{member} needs {violation}"
    return f"linux_{cpu}", cause


def violations(walk: Walk[Any], promised: Policy) -> Iterator[tuple[Node, Violation]]:
    """Libraries that no policy has are left to the check `needed`."""
    for node in dict.fromkeys([*walk.natives, *walk.files]):
        file, outside = walk.files[node].user.file, walk.files[node].outside
        if isinstance(file, ElfFile) and file.cpu == promised.cpu:
            system = [need for need, provider in outside.items() if provider and provider.is_system]
            yield from ((node, found) for found in _beyond(file, system, promised))


def _beyond(file: ElfFile, system: Sequence[str], promised: Policy) -> Iterator[Violation]:
    """`system` has the libraries that the file takes from the system."""
    for library in system:
        if not promised.has_library(library):
            yield Violation(library, library)
        forbidden = set(promised.forbidden_symbols.get(library, []))
        imports = file.free_imports + file.bound_imports.get(library, [])
        for name in sorted(forbidden.intersection(imports)):
            yield Violation(name, f"{name} from {library}")
    needs = (pair for library in system for pair in file.versions.get(library, {}).items())
    for version, symbol in sorted(needs, key=lambda pair: _order(pair[0])):
        if not promised.has_version(version):
            yield Violation(version, version, symbol)
    if file.x86_64_level > 1:
        level = f"x86-64-v{file.x86_64_level}"
        yield Violation(level, f"an {level} CPU")


def _order(version: str) -> tuple[bool, list[int]]:
    prefix, _, numbers = version.partition("_")
    return prefix == "GLIBC", [int(n) for n in numbers.split(".") if n.isdecimal()]
