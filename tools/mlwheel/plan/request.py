"""What a plan starts from: the wheel's files, and what the user asks for."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import IO

from mlwheel.base.advice import advice
from mlwheel.base.errors import InputError
from mlwheel.base.globs import matches
from mlwheel.formats.native import NativeFile
from mlwheel.plan.search import Search
from mlwheel.systems import Relink, Shipped, System
from mlwheel.systems.python_code import PythonCode
from mlwheel.wheel import Headers, Identity
from mlwheel.wheel.identity import parse_version, with_suffix


@dataclass(frozen=True)
class Source:
    system: System
    shipped: Shipped
    files: Mapping[str, Sequence[NativeFile]]
    """May be empty unless the request `needs_a_walk`."""
    opened: Callable[[str], AbstractContextManager[IO[bytes]]]
    members: Collection[str]
    """At least the native files and each __init__.py."""
    distribution: str = ""
    platform: str = ""
    pythons: Sequence[str] = ()
    metadata: Headers = field(default_factory=Headers)
    code: PythonCode = field(default_factory=PythonCode)


@dataclass(frozen=True)
class Retag:
    """None keeps a part. An empty `build` or `suffix` removes it."""

    name: str | None = None
    suffix: str | None = None
    build: str | None = None
    python: str | None = None
    abi: str | None = None
    platform: str | None = None

    def applied_to(self, old: Identity) -> Identity:
        version = old.version if self.suffix is None else with_suffix(old.version, self.suffix)
        return Identity(
            name=self.name or old.name,
            version=str(parse_version(version)),
            build=old.build if self.build is None else self.build,
            python=self.python or old.python,
            abi=self.abi or old.abi,
            platform=self.platform or old.platform,
            variant=old.variant,
        )


@dataclass(frozen=True)
class Bundling:
    search: Search
    excluded: tuple[str, ...] = ()
    tag: str = ""
    """The platform tag to prove. Empty asks for the lowest true one."""
    proves_tag: bool = True
    """False where an audit follows, whose waivers must have their say."""


@dataclass(frozen=True)
class Request:
    relink: Relink = field(default_factory=Relink)
    only: tuple[str, ...] = ()
    may_match_nothing: bool = False
    bundling: Bundling | None = None
    machine: Search | None = None
    """Without bundling: has the libraries that the files load now, and must not be led from."""
    by_member: Mapping[str, Relink] = field(default_factory=dict)
    """For the files whose own rules ask for more."""

    def selects(self, member: str) -> bool:
        return not self.only or matches(member, self.only)

    def for_member(self, member: str) -> Relink:
        return self.by_member.get(member) or (self.relink if self.selects(member) else Relink())

    def needs_a_walk(self, system: System) -> bool:
        return bool(self.bundling) or not system.edits_files_alone

    def check_for(self, system: System) -> None:
        given = {
            "--add-needed": self.relink.needed.add_needed,
            "--plat": self.bundling and self.bundling.tag,
            "--remove-needed": self.relink.needed.remove_needed,
            "--search-path-tag": self.relink.path_tag,
        }
        for option in filter(given.get, system.refused_options):
            named = advice(command=option, rule=f"`{option[2:].replace('-', '_')}`")
            raise InputError(f"it is for {system.name}, where {named} does not work")


def check_only(globs: Sequence[str], natives: Sequence[str]) -> None:
    for glob in globs:
        if not any(matches(name, [glob]) for name in natives):
            raise InputError(f"no dynamic native file has a path that matches {glob!r}")
