"""What a file tells the loader about libraries, and changes to that."""

from collections.abc import Mapping
from dataclasses import dataclass, field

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

    @property
    def search_path(self) -> tuple[str, ...]:
        """The loader ignores an RPATH that stands beside a RUNPATH."""
        return self.runpath or self.rpath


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
        )
