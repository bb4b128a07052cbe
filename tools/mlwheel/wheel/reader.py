"""Opens a wheel and checks that it agrees with itself, inflating only its metadata."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from mlwheel.base import limits
from mlwheel.base.errors import InputError, blame
from mlwheel.formats import zip as archive
from mlwheel.formats.zip import Member
from mlwheel.wheel import variant
from mlwheel.wheel.files import WheelFile
from mlwheel.wheel.headers import Headers
from mlwheel.wheel.identity import Identity, identify, is_dist_info, stated_tags
from mlwheel.wheel.record import join_record
from mlwheel.wheel.requirements import for_variant

# A signature covers the old RECORD, so it cannot outlive a rewrite.
_SIGNATURES = ("RECORD.jws", "RECORD.p7s")


class MisnamedError(InputError):
    """Its text says what to rename the file to."""


@dataclass(frozen=True)
class Wheel:
    path: Path
    identity: Identity
    dist_info: str
    files: dict[str, WheelFile]
    """Everything but RECORD and its signatures."""
    metadata: Headers
    wheel_info: Headers
    """With its tags in lower case."""
    spelt_tags: list[str]
    """WHEEL's tags as they are written."""
    own_folders: list[str]
    """The .dist-info and .data folders."""
    signatures: list[str]
    absent: list[str]
    """What RECORD lists, and the archive lacks."""
    variants: variant.Variants | None
    """What its variant.json says."""

    @property
    def own_metadata(self) -> Headers:
        """As an installer reads it for this wheel variant, or for a plain wheel."""
        label = self.identity.variant
        properties = self.variants.by_label.get(label, {}) if self.variants else {}
        return for_variant(self.metadata, label, properties)

    def path_under(self, stem: str, member: str) -> str:
        """The member's path in a wheel whose .dist-info and .data folders have another stem."""
        top, slash, rest = member.partition("/")
        is_own = slash and top in self.own_folders
        return f"{self.folders_under(stem)[top]}/{rest}" if is_own else member

    def folders_under(self, stem: str) -> dict[str, str]:
        """The `own_folders`, each with its name under that stem."""
        return {top: f"{stem}.{top.rpartition('.')[2]}" for top in self.own_folders}


@contextmanager
def open_wheel(
    path: Path, version: str | None = None, *, may_lack_files: bool = False
) -> Iterator[Wheel]:
    """A `version` takes the place of the wheel's own, which then need not be valid."""
    with path.open("rb") as file:
        with blame(path):
            wheel = _read(path, archive.read_members(file), version)
            if wheel.absent and not may_lack_files:
                cause = f"it lists {wheel.absent[0]}, which is not in the archive"
                raise InputError(f"{wheel.dist_info}/RECORD: {cause}")
        yield wheel


def _read(path: Path, members: list[Member], version: str | None) -> Wheel:
    tops = sorted({member.name.partition("/")[0] for member in members if "/" in member.name})
    if len(folders := list(filter(is_dist_info, tops))) != 1:
        found = ", ".join(folders) or "none"
        raise InputError(f"a wheel has one top-level .dist-info folder, and this has {found}")
    (dist_info,) = folders
    by_name = {member.name: member for member in members}
    for required in ("METADATA", "WHEEL", "RECORD"):
        if f"{dist_info}/{required}" not in by_name:
            raise InputError(f"it has no {dist_info}/{required}")
    record = by_name.pop(f"{dist_info}/RECORD")
    signatures = [base for base in _SIGNATURES if by_name.pop(f"{dist_info}/{base}", None)]
    with blame(record.name):
        limits.RECORD_SIZE.check(record.size)
        recorded, absent = join_record(b"".join(archive.inflate(record)), by_name.values())
    files = {file.name: file for file in recorded}

    metadata, wheel_info = (_headers(files[f"{dist_info}/{n}"]) for n in ("METADATA", "WHEEL"))
    with blame(f"{dist_info}/WHEEL"):
        if not (format_version := wheel_info.required("Wheel-Version")).startswith("1."):
            raise InputError(f"Wheel-Version {format_version} is not supported")
    with blame(f"{dist_info}/METADATA"):
        stated = metadata.required("Name"), metadata.required("Version")
    spelt_tags = wheel_info.values("Tag")
    wheel_info = wheel_info.with_values("Tag", map(str.lower, spelt_tags))
    variants = _variants(files.get(f"{dist_info}/{variant.FILE_NAME}"))
    label = "".join(variants.by_label) if variants else ""
    with _suggesting_a_name(stated, wheel_info, label):
        identity = identify(path.name, stated, wheel_info, version)
        if identity.variant not in ("", label):
            raise InputError(
                f"its name ends in -{identity.variant}, and it is no wheel variant of that label"
            )
    own = [top for top in tops if top == dist_info or (top.endswith(".data") and "-" in top)]
    fields = files, metadata, wheel_info, spelt_tags, own, signatures, absent, variants
    return Wheel(path, identity, dist_info, *fields)


def _variants(file: WheelFile | None) -> variant.Variants | None:
    if file is None:
        return None
    content = file.read_text_file()
    with blame(file.name):
        variants = variant.Variants.parse(content)
        if len(variants.by_label) != 1:
            raise InputError(f"it describes {len(variants.by_label)} variants, and must have one")
    return variants


@contextmanager
def _suggesting_a_name(stated: tuple[str, str], wheel_info: Headers, label: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        advice = ""
        with suppress(InputError):
            build = "".join(wheel_info.values("Build"))
            name = Identity(*stated, build, *stated_tags(wheel_info), label).file_name
            advice = f". Rename it to {name}, as its own metadata implies"
        raise (MisnamedError if advice else InputError)(f"{error}{advice}") from None


def _headers(file: WheelFile) -> Headers:
    content = file.read_text_file()
    with blame(file.name):
        return Headers.parse(content)
