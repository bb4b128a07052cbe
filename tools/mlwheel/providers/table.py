"""Who supplies a library from outside the wheel: its users, or a package that it requires."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from mlwheel.providers.layout import Layout, Package, built_in_layouts, conflict
from mlwheel.wheel import Headers
from mlwheel.wheel.requirements import always_installed, installable

_Pair = tuple[Layout, Package]
_IN_STEP_WITH_THE_TOOLKIT = ("nvidia-cuda-nvrtc", "nvidia-cuda-runtime", "nvidia-nvjitlink")


class Providers:
    """The layouts that were declared, and those of the requirements that can be installed."""

    def __init__(
        self,
        machines: Sequence[Mapping[str, str]],
        pythons: Sequence[str],
        is_named: Callable[[str, Iterable[str]], bool],
        metadata: Headers,
        declared: Sequence[Layout],
        from_users: Sequence[str],
    ) -> None:
        """`is_named` compares a needed library with globs, in the system's way."""
        self._machine, self._is_named = machines[0], is_named
        self._declared, self._from_users = declared, from_users
        self._requirements = installable(metadata, machines, pythons, with_extras=True)
        implied = [
            layout
            for layout in built_in_layouts()
            if not any(layout == other or conflict(layout, other) for other in declared)
            and any(map(self._is_asked_for, layout.packages))
        ]
        self.pairs = list(self.pairs_of([*declared, *implied]))
        self._known = list(self.pairs_of(built_in_layouts()))
        self.chosen = [
            pair
            for pair in self.pairs
            if pair[0] in declared or self._is_asked_for(pair[1], by_own_name=True)
        ]
        """Without the packages that merely come along with another."""
        # What importing a package loads is there only if every user has that package.
        always = always_installed(metadata, machines, pythons)
        self.always_required = {canonicalize_name(one.name) for one in always}
        self.brought_along = [
            glob
            for layout, package in self.pairs
            if layout in declared
            or any(d.is_met_by(r) for d in package.distributions for r in always)
            or (not package.preloaded and any(pair[0] is layout for pair in self.chosen))
            for glob in package.provided
        ]
        self.holding = cache(self._holding)
        self.is_provided = cache(self._is_provided)

    def pairs_of(self, layouts: Iterable[Layout]) -> Iterator[_Pair]:
        return ((one, package.on(self._machine)) for one in layouts for package in one.packages)

    def directories_of(self, layouts: Iterable[Layout]) -> list[str]:
        return [folder for _, package in self.pairs_of(layouts) for folder in package.directories]

    def is_from_users(self, library: str) -> bool:
        return self._is_named(library, self._from_users)

    def _is_provided(self, library: str) -> bool:
        """Whether it is there without any search path."""
        return self.is_from_users(library) or self._is_named(library, self.brought_along)

    def _holding(self, library: str) -> list[_Pair]:
        """The required packages that have it, or if there is none, those of a declared layout."""
        pairs = [pair for pair in self.pairs if self._is_named(library, pair[1].libraries)]
        required = [pair for pair in pairs if self.is_required(pair[1])]
        return required or [pair for pair in pairs if pair[0] in self._declared]

    def known_to_hold(self, library: str) -> Iterator[_Pair]:
        """Whether or not they are required."""
        return (pair for pair in self._known if self._is_named(library, pair[1].libraries))

    def is_of_torch(self, library: str) -> bool:
        return any(layout.name == "torch" for layout, _ in self.known_to_hold(library))

    def directories_for(self, library: str) -> tuple[str, ...]:
        """Those of the package that has it, or that may have it beside its own libraries."""
        pairs = self.holding(library) or [
            (layout, package)
            for layout, package in self.pairs
            if package.preloaded
            and self._is_named(library, package.provided)
            and self.is_required(package)
        ]
        return pairs[0][1].directories if pairs else ()

    def is_required(self, package: Package) -> bool:
        installers = package.distributions
        return not installers or any(d.is_met_by(r) for d in installers for r in self._requirements)

    def versions_of(self, distribution: str) -> list[SpecifierSet]:
        """What each requirement on it admits."""
        return [
            r.specifier for r in self._requirements if canonicalize_name(r.name) == distribution
        ]

    def toolkits_for(self, distribution: str) -> list[SpecifierSet]:
        """The same for NVIDIA's whole toolkit, if the package has that one's major and minor."""
        is_in_step = distribution.removesuffix("-cu12") in _IN_STEP_WITH_THE_TOOLKIT
        return self.versions_of("cuda-toolkit") if is_in_step else []

    def assures(self, distribution: str, release: Version) -> bool:
        """Whether a requirement on it rules out every older release."""
        return any(
            (one & f"<{release}").is_unsatisfiable() for one in self.versions_of(distribution)
        )

    def _is_asked_for(self, package: Package, *, by_own_name: bool = False) -> bool:
        """A name whose extras choose among packages counts as its own."""
        first, *others = package.distributions
        installers = [first, *(d for d in others if d.extras or not by_own_name)]
        return any(
            d.is_met_by(r) if by_own_name else d.admits(r)
            for d in installers
            for r in self._requirements
        )
