"""What a file asks of the CPU and of the kernel."""

import struct

from mlwheel.formats.elf import tags
from mlwheel.formats.elf.image import PIE, Image
from mlwheel.formats.elf.memory import EXECUTE

# By machine, word size and byte order, as platform tags spell them.
_CPUS = {
    ("EM_X86_64", 8, "<"): "x86_64",
    ("EM_386", 4, "<"): "i686",
    ("EM_AARCH64", 8, "<"): "aarch64",
    ("EM_ARM", 4, "<"): "armv7l",
    ("EM_PPC64", 8, "<"): "ppc64le",
    ("EM_PPC64", 8, ">"): "ppc64",
    ("EM_S390", 8, ">"): "s390x",
    ("EM_RISCV", 8, "<"): "riscv64",
    ("EM_LOONGARCH", 8, "<"): "loongarch64",
}
_TEXT_RELOCATIONS = 0x4
_X86_ISA_NEEDED = struct.pack("<2I", 0xC0008002, 4)
_LONGEST_PROPERTIES = 4096
_LONGEST_BUILD_ID = 256


def cpu(image: Image) -> str:
    machine = image.header.e_machine
    return _CPUS.get((machine, image.word_size, image.order), str(machine))


def is_executable(image: Image) -> bool:
    """Some libraries have an interpreter too, and old linkers did not mark a PIE."""
    is_unmarked_pie = image.segment("PT_INTERP") and tags.DEBUG in image.values
    is_marked = image.header.e_type == "ET_EXEC" or image.values.get(tags.FLAGS_1, 0) & PIE
    return bool(is_marked or is_unmarked_pie)


def interpreter(image: Image) -> str:
    segment = image.segment("PT_INTERP")
    path = image.read(segment.p_offset, min(segment.p_filesz, 4096)) if segment else b""
    return path.partition(b"\0")[0].decode(errors="surrogateescape")


def page_size(image: Image) -> int:
    """The largest that its segments can be mapped with."""
    shifts = [load.p_vaddr - load.p_offset for load in image.loads]
    return int(min([*(s.p_align for s in image.loads), *(n & -n for n in shifts if n)], default=0))


def x86_64_level(image: Image) -> int:
    """As in x86-64-v3, if the file is marked so. The loader refuses it on an older CPU."""
    segment = image.segment("PT_GNU_PROPERTY")
    if segment is None or cpu(image) != "x86_64":
        return 1
    notes = image.read(segment.p_offset, min(segment.p_filesz, _LONGEST_PROPERTIES), "note")
    levels = notes.partition(_X86_ISA_NEEDED)[2][:4]
    return max(int.from_bytes(levels, "little").bit_length(), 1)


def needs_executable_stack(image: Image) -> bool:
    for segment in image.segments:
        if segment.p_type == "PT_GNU_STACK":
            return bool(segment.p_flags & EXECUTE)
    # Unless told otherwise, glibc gives a library one on these CPUs.
    is_library = image.is_dynamic and not image.segment("PT_INTERP")
    return is_library and cpu(image) in ("x86_64", "i686", "armv7l", "s390x")


def has_text_relocations(image: Image) -> bool:
    return tags.TEXTREL in image.values or bool(image.values.get(tags.FLAGS, 0) & _TEXT_RELOCATIONS)


def build_id(image: Image) -> str:
    """Empty if it has none. Stripping and editing a file leave it as it is."""
    header = struct.Struct(image.order + "3I4s")
    for extent in image.sections_named(".note.gnu.build-id"):
        if header.size + 1 < len(extent) <= _LONGEST_BUILD_ID:
            note = image.read(extent.start, len(extent))
            return note[header.size :][: header.unpack_from(note)[1]].hex()
    return ""
