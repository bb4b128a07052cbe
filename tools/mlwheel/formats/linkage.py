"""What a file tells the loader about libraries, and changes to that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from mlwheel.base.errors import InputError


@dataclass(frozen=True)
class Linkage:
    """A search path that is absent is `()`. One that is present and empty is `("",)`.

    The names are ELF's. In a Mach-O file, `soname` is the install name and `rpath` has LC_RPATH.
    """

    soname: str | None = None
    needed: tuple[str, ...] = ()
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] = ()
    search_flags: int = 0
    """A PE file's /DEPENDENTLOADFLAG."""

    @property
    def search_path(self) -> tuple[str, ...]:
        """The loader ignores an RPATH that stands beside a RUNPATH."""
        return self.runpath or self.rpath

    @property
    def uses_rpath(self) -> bool:
        return bool(self.rpath and not self.runpath)

    @classmethod
    def merged(cls, parts: Sequence["Linkage"]) -> "Linkage":
        """That of a file with code for several CPUs."""
        if len(parts) < 2:
            return parts[0] if parts else cls()
        needed = dict.fromkeys(name for one in parts for name in one.needed)
        rpath = dict.fromkeys(entry for one in parts for entry in one.rpath)
        return cls(parts[0].soname, tuple(needed), tuple(rpath))


@dataclass(frozen=True)
class Edit:
    """None leaves a field as it is, and `()` removes a search path.

    Removing or replacing a library that is not needed, or adding one that is, changes nothing.
    Added libraries go last, so that no symbol binds differently than before.
    """

    soname: str | None = None
    rpath: tuple[str, ...] | None = None
    runpath: tuple[str, ...] | None = None
    add_needed: tuple[str, ...] = ()
    remove_needed: tuple[str, ...] = ()
    replace_needed: Mapping[str, str] = field(default_factory=dict)
    search_flags: int | None = None

    def __post_init__(self) -> None:
        names = [*self.add_needed, *self.replace_needed.values()]
        for name in names if self.soname is None else [*names, self.soname]:
            if not name or "\0" in name:
                raise InputError(f"{name!r} is not a library name")
        for entry in (*(self.rpath or ()), *(self.runpath or ())):
            if ":" in entry or "\0" in entry:
                raise InputError(f"{entry!r} cannot be an entry of a search path")

    def applied_to(self, old: Linkage) -> Linkage:
        kept = [self.replace_needed.get(n, n) for n in old.needed if n not in self.remove_needed]
        needed = tuple(dict.fromkeys([*kept, *self.add_needed]))
        return Linkage(
            soname=old.soname if self.soname is None else self.soname,
            # Repeated entries are harmless, and no reason to rewrite a file.
            needed=old.needed if needed == tuple(dict.fromkeys(old.needed)) else needed,
            rpath=old.rpath if self.rpath is None else self.rpath,
            runpath=old.runpath if self.runpath is None else self.runpath,
            search_flags=old.search_flags if self.search_flags is None else self.search_flags,
        )

    def then(self, later: "Edit") -> "Edit":
        """One edit for the needed libraries of both, and all else of the later."""
        renamed = later.replace_needed
        replaced = {name: renamed.get(new, new) for name, new in self.replace_needed.items()}
        return replace(
            later,
            add_needed=(*(renamed.get(name, name) for name in self.add_needed), *later.add_needed),
            remove_needed=self.remove_needed + later.remove_needed,
            replace_needed={**renamed, **replaced},
        )
