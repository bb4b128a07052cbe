"""All that a plan and the checks need to know of each slice of a Mach-O file."""

from dataclasses import dataclass, replace
from typing import IO

from mlwheel.formats import gpu_code
from mlwheel.formats.macho import signature, symbols
from mlwheel.formats.macho.image import CODE_SIGNATURE, LAZY, REEXPORT, WEAK, Image, slices
from mlwheel.formats.native import NativeFile, summary_of
from mlwheel.formats.region import Region

_UUID, _VERSION_MIN, _BUILD_VERSION = 0x1B, 0x24, 0x32
_SYSTEMS = {1: "macOS", 2: "iOS", 6: "Mac Catalyst", 7: "the iOS simulator"}


@dataclass(frozen=True, kw_only=True)
class MachOFile(NativeFile):
    built_for: str
    oldest_version: tuple[int, int]
    sdk_version: tuple[int, int]


def read(stream: IO[bytes], *, quickly: bool = False) -> list[MachOFile]:
    return [_facts(image, quickly) for _, image in slices(Region(stream)) if image]


def exports(stream: IO[bytes]) -> set[str]:
    return {name for _, image in slices(Region(stream)) if image for name in image.exports()}


def _facts(image: Image, quickly: bool) -> MachOFile:
    # A library for macOS and Mac Catalyst has two, and that for macOS counts.
    stated = sorted(one.unpack("<3I", 8) for one in image.each(_BUILD_VERSION))
    stated += ((1, *one.unpack("<2I", 8)) for one in image.each(_VERSION_MIN))
    system, oldest, sdk = stated[0] if stated else (1, 0, 0)
    signed = [signature.check(image.file, *c.unpack("<2I", 8)) for c in image.each(CODE_SIGNATURE)]
    python_exports, export_hashes = summary_of(image.exports(b"_Py" if quickly else b""))
    file = MachOFile(
        cpu=image.cpu,
        is_program=image.is_program,
        linkage=image.linkage,
        build_id="".join(one.data[8:].hex() for one in image.each(_UUID)),
        optional=tuple(one.text for one in image.each(WEAK, LAZY)),
        reexported=tuple(one.text for one in image.each(REEXPORT)),
        python_exports=python_exports,
        export_hashes=export_hashes,
        signature="" if not signed else "ad hoc" if signed[0].is_ad_hoc else "real",
        has_stale_signature=not all(one.matches for one in signed),
        built_for=_SYSTEMS.get(system, "another system"),
        oldest_version=(oldest >> 16, oldest >> 8 & 0xFF),
        sdk_version=(sdk >> 16, sdk >> 8 & 0xFF),
    )
    if quickly:
        return file
    bound, free = symbols.imports(image)
    of_cuda, of_hip = (
        [image.file.part(at, size) for name, size, at in image.sections() if name == wanted]
        for wanted in (b"__nv_fatbin", b"__fatbin")
    )
    gpu = gpu_code.read(image.file.stream, of_cuda, of_hip)
    return replace(file, bound_imports=bound, free_imports=free, gpu=gpu)
