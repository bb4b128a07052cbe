"""What follows for a wheel from linking to the libraries of sibling packages."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mlwheel.globs import matches
from mlwheel.native.layout import Package, built_in_names, load_layout
from mlwheel.native.siblings import Siblings
from mlwheel.wheel import Headers
from mlwheel.wheel.requirements import required_names


@dataclass(frozen=True)
class Linked:
    """From `linked_request` in rules/private/wheel/cuda.bzl."""

    layout: str = ""
    versions: Mapping[str, str] = field(default_factory=dict)
    """For each SONAME, the version of its package, or "" if it came from elsewhere."""

    @cached_property
    def packages(self) -> dict[str, Package]:
        known = load_layout(self.layout).packages if self.layout in built_in_names() else ()
        return {n: p for n in self.versions for p in known if matches(n, p.libraries)}

    def required_by(
        self, metadata: Headers, needed: Collection[str], provided: Sequence[str]
    ) -> Headers:
        """The metadata, with a requirement for each needed package that it does not have."""
        added = self._requirements(metadata, [n for n in needed if not matches(n, provided)])
        return metadata.with_values(
            "Requires-Dist", [*metadata.values("Requires-Dist"), *sorted(set(added))]
        )

    def _requirements(self, metadata: Headers, needed: list[str]) -> Iterator[str]:
        siblings = Siblings(metadata, ())
        # torch requires exact versions of these, which a higher floor would contradict.
        kept = 1 if "torch" in required_names(metadata) else 2
        for name, package in self.packages.items():
            if name in needed and not siblings.is_required(package):
                # NVIDIA numbers a package as it numbers its SONAME.
                numbers = (self.versions[name] or name.rpartition(".")[2]).split(".")[:kept]
                yield f"{package.distributions[0].name}>={'.'.join(numbers)},<{int(numbers[0]) + 1}"
