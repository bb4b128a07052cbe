"""Reads a finished wheel's native files, to settle what to bundle and the platform tag."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from mlwheel.audit import Native, Options
from mlwheel.audit.checks import platform_tag
from mlwheel.audit.contents import read_contents
from mlwheel.audit.facts import Facts
from mlwheel.base.errors import InputError, blame
from mlwheel.base.progress import Progress
from mlwheel.bundle import Bundle, Exemptions, User, find_closure, named
from mlwheel.bundle.closure import Closure, Node
from mlwheel.bundle.search import NotFoundError
from mlwheel.formats import elf
from mlwheel.native import policy
from mlwheel.native.policy import Policy
from mlwheel.native.relink import Neighbours
from mlwheel.native.siblings import Siblings
from mlwheel.rewrite.job import Bundling, Repair
from mlwheel.wheel import Identity, Wheel, WheelFile


def survey(
    wheel: Wheel, identity: Identity, repair: Repair, bundling: Bundling, progress: Progress
) -> tuple[Bundle, Policy]:
    with blame(wheel.path):
        natives, damage = read_contents(wheel, {}, Options(), progress)
        for finding in damage:
            raise InputError(f"{finding.file}: {finding.message}")
        facts = _for_one_cpu(natives, bundling.tag or wheel.identity.platform)
        users = {member: _user(wheel.files[member], one, repair) for member, one in facts.items()}
        shipped = Neighbours.among(users, uses_rpath=False).libraries
        siblings = Siblings(wheel.own_metadata, repair.relink.layouts)
        read = cache(_facts_of)

        # An older policy allows fewer libraries, so each has a closure of its own.
        candidates = _policies(wheel, facts, bundling)
        for candidate in candidates:
            exemptions = Exemptions(candidate, siblings, bundling.excluded)
            try:
                closure = find_closure(users, shipped, exemptions, bundling.search)
            except NotFoundError:
                if candidate is candidates[-1]:
                    raise
                continue
            everything: dict[Node, Facts] = dict(facts.items())
            everything |= {path: read(path) for path in closure.found}
            problem = bundling.proves_tag and next(_beyond(candidate, everything, closure), "")
            if not problem:
                _check_versions(everything, closure)
                return named(closure, identity.name, users, exemptions, bundling.search), candidate
        fix = "Name a newer tag, or build" if bundling.tag else "Build"
        raise InputError(
            f"{problem}, which {candidate.tag} does not promise. {fix} on an older system"
        )


def _for_one_cpu(natives: Mapping[str, Native], platform: str) -> dict[str, Facts]:
    """A file for another CPU is never loaded."""
    if not natives:
        raise InputError("it holds no dynamic ELF file, so there is nothing to repair")
    cpus = sorted({native.facts.cpu for native in natives.values()})
    cpu = policy.cpu_of(platform.partition(".")[0]) or cpus[0]
    if cpu not in cpus:
        raise InputError(f"its native files are for {', '.join(cpus)}, so it cannot be {platform}")
    return {member: native.facts for member, native in natives.items() if native.facts.cpu == cpu}


def _user(file: WheelFile, facts: Facts, repair: Repair) -> User:
    relink = repair.for_member(file.name)
    linkage = relink.needed.applied_to(facts.linkage)
    return User(
        facts.cpu,
        linkage,
        facts.is_executable,
        relink.directories,
        lambda: {file.sha256(), facts.build_id},
    )


def _policies(wheel: Wheel, facts: Mapping[str, Facts], bundling: Bundling) -> list[Policy]:
    cpu = next(iter(facts.values())).cpu
    needed = {name for one in facts.values() for name in one.linkage.needed}
    is_musl = any(name.startswith(("libc.musl-", "ld-musl-")) for name in needed)
    tag = bundling.tag
    if not bundling.proves_tag:
        return [policy.governing(tag, cpu)]
    if not tag and (is_musl or "musllinux" in wheel.identity.platform):
        # musl has no symbol versions, so nothing shows that an older one would do.
        tag = wheel.identity.platform.partition(".")[0]
        if not tag.startswith("musllinux"):
            raise InputError(f"it is built on musl. Name its tag, as in --plat musllinux_1_2_{cpu}")
    if is_musl and not tag.startswith("musllinux"):
        raise InputError(f"it is built on musl, so it cannot be {tag}")
    found = (
        list(filter(None, [policy.policy_for(tag)])) if tag else policy.policies("manylinux", cpu)
    )
    if not found:
        raise InputError(f"no policy is known for {tag or cpu}")
    return found


def _facts_of(path: Path) -> Facts:
    with path.open("rb") as file, blame(path):
        return Facts.of(elf.Image(file))


def _beyond(promised: Policy, files: Mapping[Node, Facts], closure: Closure) -> Iterator[str]:
    for node, facts in files.items():
        system = [n for n in closure.outside[node] if promised.has_library(n) or policy.is_glibc(n)]
        found = [v for v in platform_tag.violations(facts, system, promised) if not v.is_minor]
        # The last is the newest.
        yield from (f"{node} needs {violation}" for violation in found[-1:])


def _check_versions(files: Mapping[Node, Facts], closure: Closure) -> None:
    """A library of the right name may be another build than the one that was linked to."""
    for node, needs in closure.needs.items():
        for name, path in needs.items():
            for version in files[node].versions_lacking(name, files[path]):
                raise InputError(
                    f"{node} needs version {version} of {name}, which {path} lacks. "
                    "Make the search find the library that it was linked to"
                )


def with_tag(identity: Identity, chosen: Policy) -> Identity:
    """With the tag's older spelling too, which pip needs before 20.3."""
    return replace(identity, platform=".".join(sorted(chosen.spellings)))
