"""Plans an edit as a few overwritten ranges and a tail, and checks it by reading it back."""

import struct

from mlwheel.base.errors import InputError
from mlwheel.formats.elf import tags
from mlwheel.formats.elf.growth import Growth
from mlwheel.formats.elf.image import Image
from mlwheel.formats.elf.strings import plan_strings
from mlwheel.formats.linkage import Edit, Linkage
from mlwheel.formats.spliced import Piece, Spliced, overlay

# A dynamic section that has to move takes room for later edits with it.
_SPARE_ENTRIES = 4

# A dynamic entry whose value is a number, or a name that is yet to be given an offset.
_Entry = tuple[int, int | str]


def apply_edit(image: Image, edit: Edit) -> Spliced | None:
    """The edited file as a stream that reads through `image`, or None if nothing changes."""
    wanted = edit.applied_to(image.linkage)
    if wanted == image.linkage:
        return None
    _refuse_unsafe(image, edit, wanted)
    edited = Spliced(image.stream, _plan(image, edit, wanted))

    result = Image(edited)
    expected = [edit.replace_needed.get(name, name) for name in _versioned(image)]
    if result.linkage != wanted or _versioned(result) != expected:
        raise InputError("the edit does not read back as planned; the file's layout is unusual")
    edited.seek(0)
    return edited


def _versioned(image: Image) -> list[str]:
    return [image.string(need.library) for need in image.version_needs]


def _refuse_unsafe(image: Image, edit: Edit, wanted: Linkage) -> None:
    if not image.is_dynamic:
        raise InputError("it is linked statically, so it has no libraries or search path to edit")
    for need in image.version_needs:
        library = image.string(need.library)
        if library in edit.remove_needed and library not in wanted.needed:
            versions = ", ".join(image.string(version.name) for version in need.versions)
            raise InputError(
                f"cannot remove NEEDED {library}: the file needs its symbol versions ({versions}) "
                "and would no longer load. Replace it instead"
            )


def _plan(image: Image, edit: Edit, wanted: Linkage) -> list[Piece]:
    stored = {image.string(value): value for tag, value in image.entries if tag in tags.STRINGS}
    entries = [(tag, _reuse(value, stored)) for tag, value in _new_entries(image, wanted)]
    # The loader matches .gnu.version_r to NEEDED by name, so a rename goes to both.
    libraries = {
        need.library_field: _reuse(edit.replace_needed.get(name, need.library), stored)
        for need, name in zip(image.version_needs, _versioned(image), strict=True)
    }

    names = [value for tag, value in entries if tag in tags.STRINGS] + list(libraries.values())
    live = {name for name in names if isinstance(name, int)}
    live |= image.version_definitions
    live |= {version.name for need in image.version_needs for version in need.versions}
    dead = {value for tag, value in image.entries if tag in tags.STRINGS} - live
    strings = plan_strings(image, (name for name in names if isinstance(name, str)), dead, live)

    def number(value: int | str) -> int:
        return strings.offsets[value] if isinstance(value, str) else value

    overwrites = strings.overwrites | {
        at: struct.pack(image.order + "I", number(name)) for at, name in libraries.items()
    }
    return _lay_out(image, [(tag, number(v)) for tag, v in entries], overwrites, strings.appended)


def _reuse(value: int | str, stored: dict[str, int]) -> int | str:
    return stored.get(value, value) if isinstance(value, str) else value


def _new_entries(image: Image, wanted: Linkage) -> list[_Entry]:
    """The editable entries first, as linkers order them, and then the rest as they were."""
    entries: list[_Entry] = [(tags.NEEDED, name) for name in wanted.needed]
    if wanted.soname is not None:
        entries.append((tags.SONAME, wanted.soname))
    for tag, path in ((tags.RPATH, wanted.rpath), (tags.RUNPATH, wanted.runpath)):
        if path:
            entries.append((tag, ":".join(path)))
    editable = (tags.NEEDED, tags.SONAME, tags.RPATH, tags.RUNPATH)
    return entries + [entry for entry in image.entries if entry[0] not in editable]


def _lay_out(
    image: Image, entries: list[tuple[int, int]], overwrites: dict[int, bytes], appended: bytes
) -> list[Piece]:
    assert image.dynamic is not None
    dynamic = range(image.dynamic.p_offset, image.dynamic.p_offset + image.dynamic.p_filesz)
    resized = {}
    if appended:
        resized[image.strings] = len(image.strings) + len(appended)
    if (len(entries) + 1) * image.entry.size > len(dynamic):
        resized[dynamic] = (len(entries) + 1 + _SPARE_ENTRIES) * image.entry.size
    growth = Growth(image, resized) if resized else None

    def updated(tag: int, value: int) -> bytes:
        if tag == tags.STRSZ:
            value += len(appended)
        elif growth and tag in tags.MOVABLE_TABLES:
            value = growth.address(value)
        return image.entry.pack(tag, value)

    table = b"".join(updated(*entry) for entry in entries)
    table = table.ljust(resized.get(dynamic, len(dynamic)), b"\0")
    if not (growth and growth.moves(dynamic.start)):
        overwrites = overwrites | {dynamic.start: table}
    if growth is None:
        return overlay(range(image.size), overwrites)
    strings = [*overlay(image.strings, overwrites), appended]
    return growth.pieces(overwrites, {dynamic: [table], image.strings: strings})
