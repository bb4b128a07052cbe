"""The layouts that apply to a wheel: those that were declared, and those of its requirements."""

from collections.abc import Iterator, Sequence

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from mlwheel.base.globs import matches
from mlwheel.providers.layout import Layout, Package, built_in_layouts, conflict
from mlwheel.wheel import Headers
from mlwheel.wheel.requirements import always_required, required_names, valid_requirements

_Pair = tuple[Layout, Package]
_IN_STEP_WITH_THE_TOOLKIT = ("nvidia-cuda-nvrtc", "nvidia-cuda-runtime", "nvidia-nvjitlink")


class Siblings:
    def __init__(self, metadata: Headers, declared: Sequence[Layout]) -> None:
        self._declared = declared
        self._requirements = valid_requirements(metadata)
        implied = [
            layout
            for layout in built_in_layouts()
            if not any(layout == other or conflict(layout, other) for other in declared)
            and any(map(self._is_named, layout.packages))
        ]
        self.layouts = [*declared, *implied]
        self._pairs = [(layout, package) for layout in self.layouts for package in layout.packages]

        self.chosen = [
            pair for pair in self._pairs if pair[0] in declared or self._is_named(pair[1], own=True)
        ]
        """Without the packages that merely come along with another."""
        # What importing a package loads is there only if every user has that package.
        always = always_required(metadata)
        self.provided = [
            glob
            for layout, package in self._pairs
            if layout in declared
            or any(d.is_met_by(r) for d in package.distributions for r in always)
            or (not package.preloaded and any(pair[0] is layout for pair in self.chosen))
            for glob in package.provided
        ]
        self.has_torch = any(canonicalize_name(one.name) == "torch" for one in always)
        """torch requires exact versions of NVIDIA's packages."""
        self.requires_pathfinder = "cuda-pathfinder" in required_names(metadata)
        """Whether it has NVIDIA's package for opening the others' libraries."""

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

    def holding(self, library: str) -> list[_Pair]:
        """The required packages that have it, or if there is none, those of a declared layout."""
        pairs = [pair for pair in self._pairs if matches(library, pair[1].libraries)]
        required = [pair for pair in pairs if self.is_required(pair[1])]
        return required or [pair for pair in pairs if pair[0] in self._declared]

    def directories_for(self, library: str) -> tuple[str, ...]:
        """Those of the package that has it, or that may have it beside its own libraries."""
        pairs = self.holding(library) or [
            (layout, package)
            for layout, package in self._pairs
            if package.preloaded
            and matches(library, package.provided)
            and self.is_required(package)
        ]
        return pairs[0][1].directories if pairs else ()

    def _is_named(self, package: Package, *, own: bool = False) -> bool:
        """`own` counts only its own name, and a name whose extras choose among packages."""
        first, *others = package.distributions
        installers = [first, *(d for d in others if d.extras or not own)]
        return any(
            d.is_met_by(r) if own else d.admits(r) for d in installers for r in self._requirements
        )


def known_to_hold(library: str) -> Iterator[_Pair]:
    for layout in built_in_layouts():
        yield from ((layout, p) for p in layout.packages if matches(library, p.libraries))
