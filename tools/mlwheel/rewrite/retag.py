"""Gives a wheel another name, version or tags, everywhere that it states them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from mlwheel import elf
from mlwheel.errors import InputError
from mlwheel.wheel import Headers, Identity, Packer, Wheel, WheelFile
from mlwheel.wheel.identity import parse_version, with_suffix
from mlwheel.wheel.requirements import with_own_version, with_project_renamed, with_siblings_pinned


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
        )


def retagged_metadata(wheel: Wheel, identity: Identity) -> Headers:
    metadata = wheel.metadata.with_values("Name", [identity.name])
    metadata = metadata.with_values("Version", [identity.version])
    metadata = with_project_renamed(metadata, wheel.identity.name, identity.name)
    if identity.version != wheel.metadata.required("Version"):
        metadata = with_own_version(metadata, identity.name, identity.version)
    return metadata


def retag_files(
    wheel: Wheel,
    files: Iterable[WheelFile],
    identity: Identity,
    siblings: Iterable[str],
    packer: Packer,
) -> Iterator[WheelFile]:
    becomes_any = "any" in set(identity.platform.split(".")) - {*wheel.identity.platform.split(".")}
    metadata = with_siblings_pinned(retagged_metadata(wheel, identity), siblings, identity.version)
    wheel_info = identity.stated_in(wheel.wheel_info)
    changed = {
        f"{wheel.dist_info}/{name}": new
        for name, old, new in [
            ("METADATA", wheel.metadata, metadata),
            ("WHEEL", wheel.wheel_info.with_values("Tag", wheel.spelt_tags), wheel_info),
        ]
        if new != old or old.is_garbled
    }
    for file in files:
        if becomes_any and elf.is_loadable(file.head(elf.HEAD_SIZE)):
            raise InputError(f"{file.name} is native code, so the wheel cannot be tagged `any`")
        name = wheel.path_under(identity.stem, file.name)
        if file.name in changed:
            yield packer.pack(name, [changed[file.name].dump()])
        else:
            yield file if name == file.name else file.moved(name)
