"""The external symbols of a COFF object file, which pefile does not read."""

import struct

from mlwheel.formats.ar import Definition, ObjectFile

_X86 = 0x14C
_MACHINES = (_X86, 0x8664, 0xAA64)
# This, in the place of a machine, starts an import stub (version 0), the code of /GL or a /bigobj.
_ANONYMOUS = b"\0\0\xff\xff"
_BIG_CLASS = bytes.fromhex("c7a1bad1eebaa94baf20faf66aa4dcb8")
_EXTERNAL, _STATIC, _WEAK = 2, 3, 105
_NO_DUPLICATES = 1
_COMDAT, _EXECUTABLE = 0x1000, 0x20000000
# A compiler's own constants, pointers, deleting destructors and type information.
_PRIVATE = (
    *(".", "__imp_", "__real@", "__xmm@", "__ymm@", "__zmm@", "_CT", "_TI", "__local_stdio"),
    *("??_C", "??_E", "??_G", "??_R", "DllMain"),
)


def is_for_link_time(content: bytes) -> bool:
    return content.startswith(_ANONYMOUS) and content[4] > 0 and content[12:28] != _BIG_CLASS


def read_object(content: bytes) -> ObjectFile | None:
    """None for anything else, and for the parts of an import library."""
    if content.startswith(_ANONYMOUS) and content[12:28] == _BIG_CLASS:
        machine, count, table, symbols = struct.unpack_from("<6xH36x3I", content)
        sections_at, row = 56, struct.Struct("<8sIi2x2B")
    elif int.from_bytes(content[:2], "little") in _MACHINES and content[16:18] == b"\0\0":
        machine, count, table, symbols = struct.unpack_from("<2H4x2I", content)
        sections_at, row = 20, struct.Struct("<8sIH2x2B")
    else:
        return None
    sections = list(struct.iter_unpack("<8s28xI", content[sections_at : sections_at + 40 * count]))
    if any(name.startswith(b".idata$") for name, _ in sections):
        return None
    strings = table + symbols * row.size

    def text(field: bytes) -> str:
        """A long name is in the string table, at the offset that its field holds."""
        if field.startswith(bytes(4)):
            start = strings + int.from_bytes(field[4:], "little")
            field = content[start : content.index(0, start)]
        return field.rstrip(b"\0").decode(errors="surrogateescape")

    found, index = ObjectFile({}, []), 0
    # How the linker chooses among sections of one name. Each section's own symbol comes first.
    selections: dict[int, int] = {}
    while index < symbols:
        at = table + index * row.size
        field, value, number, storage, more = row.unpack_from(content, at)
        index += 1 + more
        if storage == _STATIC and more:
            selections.setdefault(number, content[at + row.size + 14])
        if storage == _WEAK:
            (default,) = struct.unpack_from("<I", content, at + row.size)
            _, _, number, _, _ = row.unpack_from(content, table + default * row.size)
        elif storage != _EXTERNAL:
            continue
        name = text(field).removeprefix("_") if machine == _X86 else text(field)
        if 0 < number <= count:
            section, flags = sections[number - 1]
            is_private = name.startswith(_PRIVATE) or section.startswith(b".tls")
            is_inline = bool(flags & _COMDAT) and selections.get(number) != _NO_DUPLICATES
            found.defined[name] = Definition(not flags & _EXECUTABLE, not is_private, is_inline)
        elif not number and value:
            found.defined[name] = Definition(is_data=True, can_be_exported=True)
        elif not number and storage == _EXTERNAL:
            found.undefined.append(name)
    return found
