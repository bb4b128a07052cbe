"""Rewrites load commands within the padding that follows them, and signs the result."""

import struct
from collections.abc import Iterator
from typing import IO

from mlwheel.base.errors import InputError
from mlwheel.formats.linkage import Edit
from mlwheel.formats.macho import image as macho
from mlwheel.formats.macho import signature
from mlwheel.formats.macho.image import HEADER_SIZE, Command, Image
from mlwheel.formats.region import Region, aligned
from mlwheel.formats.spliced import Piece, Spliced

_PAGE = 1 << 14
_LARGEST_ALIGNMENT = 15


def apply_edit(stream: IO[bytes], edit: Edit, name: str) -> list[Piece]:
    """The new file. `name` identifies it in its signature."""
    file = Region(stream)
    parts: list[list[Piece]] = [
        _edited(image, edit, name) if image else [at] for at, image in macho.slices(file)
    ]
    if not (entries := macho.slice_entries(file)):
        return parts[0]
    form = macho.UNIVERSAL[file.read(0, 4)]
    head, end = file.read(0, 8), 8 + struct.calcsize(form) * len(entries)
    pieces: list[Piece] = []
    for (cpu, subtype, _, _, bits), part in zip(entries, parts, strict=True):
        start, size = aligned(end, 1 << min(bits, _LARGEST_ALIGNMENT)), sum(map(len, part))
        head += struct.pack(form, cpu, subtype, start, size, bits)
        pieces += [bytes(start - end), *part]
        end = start + size
    return [head, *pieces]


def _edited(image: Image, edit: Edit, name: str) -> list[Piece]:
    file, commands = image.file, list(_commands(image, edit))
    signed = image.each(macho.CODE_SIGNATURE)
    # Only Apple silicon insists on a signature.
    if not (signed or image.cpu == "arm64"):
        return _with_commands(image, commands, len(file.extent))
    text, tables = image.segment(b"__TEXT"), image.segment(b"__LINKEDIT")
    if not (text and tables):
        raise InputError("it lacks __TEXT or __LINKEDIT, so it cannot be signed")
    start, size = tables.unpack("<2Q", 40)
    end, old_size = signed[0].unpack("<2I", 8) if signed else (start + size, 0)
    if not start <= end < 1 << 31 or aligned(max(start + size, end + old_size), 16) < len(
        file.extent
    ):
        raise InputError("it has data where its signature must go, so it cannot be signed")

    at = aligned(end, 16)
    size = signature.size_for(at, name)
    stored, (mapped,) = at + size - start, tables.unpack("<Q", 32)
    sizes = struct.pack(
        "<3Q", mapped if mapped >= stored else aligned(stored, _PAGE), start, stored
    )
    grown = Command(tables.kind, tables.data[:32] + sizes + tables.data[56:])
    commands = [grown if one == tables else one for one in commands if one not in signed]
    commands.append(
        Command(macho.CODE_SIGNATURE, struct.pack("<4I", macho.CODE_SIGNATURE, 16, at, size))
    )
    code = [*_with_commands(image, commands, end), bytes(at - end)]
    signed_part = Region(Spliced(file.stream, code))
    return [*code, signature.ad_hoc(signed_part, name, text.unpack("<2Q", 40), image.is_program)]


def _commands(image: Image, edit: Edit) -> Iterator[Command]:
    """Symbols name their library by its number, so the libraries keep their order."""
    names = set(image.linkage.needed)
    for old in sorted(names & edit.replace_needed.keys()):
        if (new := edit.replace_needed[old]) in (
            edit.replace_needed.get(n, n) for n in names - {old}
        ):
            raise InputError(
                f"it would need {new} twice, which dyld refuses. Link it without {old}"
            )
    for command in image.commands:
        if command.kind in macho.DEPENDENCIES and command.text in edit.replace_needed:
            yield _with_text(command, edit.replace_needed[command.text])
        elif command.kind == macho.ID_DYLIB and edit.soname:
            yield _with_text(command, edit.soname)
        elif command.kind != macho.RPATH or edit.rpath is None:
            yield command
    for name in edit.add_needed:
        if name not in (edit.replace_needed.get(old, old) for old in names):
            yield _new(macho.LOAD_DYLIB, bytes(12), name)
    yield from (_new(macho.RPATH, b"", entry) for entry in edit.rpath or ())


def _with_text(command: Command, text: str) -> Command:
    return _new(command.kind, command.data[12 : command.unpack("<I", 8)[0]], text)


def _new(kind: int, fields: bytes, text: str) -> Command:
    start, encoded = 12 + len(fields), text.encode(errors="surrogateescape")
    size = aligned(start + len(encoded) + 1, 8)
    return Command(
        kind, (struct.pack("<3I", kind, size, start) + fields + encoded).ljust(size, b"\0")
    )


def _with_commands(image: Image, commands: list[Command], end: int) -> list[Piece]:
    file, data = image.file, b"".join(command.data for command in commands)
    if (lacking := HEADER_SIZE + len(data) - min(_contents(image), default=end)) > 0:
        raise InputError(
            f"its new load commands need {lacking} more bytes than it has room for. "
            "Link it with -Wl,-headerpad_max_install_names"
        )
    head = file.read(0, 16) + struct.pack("<2I", len(commands), len(data)) + file.read(24, 8) + data
    head = head.ljust(image.commands_end, b"\0")
    return [head, file.part(len(head), end - len(head))]


def _contents(image: Image) -> Iterator[int]:
    """Where each segment and section that the file stores starts."""
    extents = [segment.unpack("<2Q", 40) for segment in image.each(macho.SEGMENT)]
    extents += ((offset, size) for _, size, offset in image.sections())
    return (offset for offset, size in extents if size and offset)
