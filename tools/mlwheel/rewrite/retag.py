"""A change to a wheel's name, version or tags."""

from dataclasses import dataclass

from mlwheel.wheel import Identity
from mlwheel.wheel.identity import parse_version, with_suffix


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
