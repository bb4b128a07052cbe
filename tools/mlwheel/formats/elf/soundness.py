"""What makes glibc's loader or the kernel refuse a file or crash on it, whatever is around it."""

import itertools
import struct
from collections.abc import Iterator

from mlwheel.formats.elf import hashes, machine, relocations, symbols, tags
from mlwheel.formats.elf.image import Image
from mlwheel.formats.elf.memory import EXECUTE, PAGE, READ, WRITE, Memory

_SYSV, _GNU = 0, 3
_GNU_ABI_VERSIONS = 4
_ADDRESS_SPACE = 1 << 47
_LONGEST_PATH = 4096
_THREAD_LOCAL = 0x400
# The address of each table that the loader reads, and where its size is.
_TABLES = {
    "DT_STRTAB": (tags.STRTAB, tags.STRSZ),
    "DT_SYMTAB": (tags.SYMTAB, None),
    "DT_HASH": (tags.HASH, None),
    "DT_GNU_HASH": (tags.GNU_HASH, None),
    "DT_VERSYM": (tags.VERSYM, None),
    "DT_RELA": (tags.RELA, tags.RELASZ),
    "DT_REL": (tags.REL, tags.RELSZ),
    "DT_RELR": (tags.RELR, tags.RELRSZ),
    "DT_JMPREL": (tags.JMPREL, tags.PLTRELSZ),
    "DT_INIT_ARRAY": (tags.INIT_ARRAY, tags.INIT_ARRAYSZ),
    "DT_FINI_ARRAY": (tags.FINI_ARRAY, tags.FINI_ARRAYSZ),
}


def faults(image: Image) -> Iterator[str]:
    """Stop at the first: each check relies on those before it."""
    memory = Memory(image)
    yield from _loads(image)
    yield from _program(image, memory) if machine.is_executable(image) else _library(image)
    if image.is_dynamic:
        yield from _other_segments(image, memory)
        yield from _tables(image, memory)
        yield from _versions(image)
        for name in hashes.unreachable(image):
            yield f"its symbol hash table does not lead to {name}"


def _library(image: Image) -> Iterator[str]:
    """The kernel checks none of this in a program."""
    version, system, abi_version, *padding = image.read(6, 10)
    if version != 1 or image.read(20, 4) != struct.pack(image.order + "I", 1):
        yield "its header has an ELF version other than 1"
    if system not in (_SYSV, _GNU):
        yield f"its header is for another operating system (EI_OSABI {system})"
    if abi_version >= (_GNU_ABI_VERSIONS if system == _GNU else 1) or any(padding):
        yield "its header has an EI_ABIVERSION or padding that the loader refuses"
    has_empty = any(s.p_type == "PT_DYNAMIC" and not s.p_filesz for s in image.segments)
    if has_empty or not image.dynamic:
        yield "it has no dynamic section"


def _program(image: Image, memory: Memory) -> Iterator[str]:
    # On this CPU the entry is a function's descriptor.
    if not memory.is_code(image.header.e_entry) and machine.cpu(image) != "ppc64":
        yield f"it starts at address {image.header.e_entry:#x}, which is not executable code"
    if path := image.segment("PT_INTERP"):
        if path.p_filesz > _LONGEST_PATH or image.read(path.p_offset, path.p_filesz)[-1]:
            yield "the path of its interpreter does not end as the kernel requires"
    elif image.linkage.needed:
        yield "it needs libraries, and names no interpreter to load them"
    for load in image.loads:
        if load.p_filesz > load.p_memsz:
            yield "a segment is larger in the file than in memory"


def _loads(image: Image) -> Iterator[str]:
    if not image.loads:
        yield "it has no loadable segment"
    for load in image.loads:
        if (load.p_vaddr - load.p_offset) % PAGE:
            yield f"the segment at address {load.p_vaddr:#x} is not aligned with its offset"
        if load.p_vaddr + load.p_memsz > _ADDRESS_SPACE:
            yield "a segment lies outside the address space"
    # The loader reserves memory from the first to the last, and maps each without looking.
    first, last = image.loads[0], image.loads[-1]
    end = last.p_vaddr + last.p_memsz
    if any(s.p_vaddr < first.p_vaddr or s.p_vaddr + s.p_memsz > end for s in image.loads):
        yield "its segments are not in the order of their addresses"
    for one, other in itertools.pairwise(sorted(image.loads, key=lambda load: load.p_vaddr)):
        if one.p_vaddr + one.p_memsz > other.p_vaddr:
            yield f"two of its segments overlap at address {other.p_vaddr:#x}"


def _other_segments(image: Image, memory: Memory) -> Iterator[str]:
    has_tls = any(s.sh_flags & _THREAD_LOCAL and s.sh_size for s in image.sections)
    if has_tls and not any(segment.p_type == "PT_TLS" for segment in image.segments):
        yield "it has thread-local variables, and no PT_TLS"
    for segment in image.segments:
        kind, address = segment.p_type, segment.p_vaddr
        is_read = kind in ("PT_DYNAMIC", "PT_PHDR", "PT_TLS")
        if is_read and not memory.allows(READ, address, segment.p_filesz):
            yield f"its {kind} lies outside the memory that it loads"
        if kind in ("PT_DYNAMIC", "PT_PHDR") and image.offset_of(address) != segment.p_offset:
            yield f"its {kind} has an address and an offset that disagree"
        if kind == "PT_DYNAMIC" and segment.p_flags & WRITE and not memory.allows(WRITE, address):
            yield "its dynamic section, which the loader changes, is not writable"
        if kind == "PT_TLS" and not segment.p_filesz <= segment.p_memsz < _ADDRESS_SPACE:
            yield "its thread-local variables have an impossible size"
        if kind == "PT_GNU_RELRO":
            start, end = (at - at % PAGE for at in (address, address + segment.p_memsz))
            last = image.loads[-1]
            has_code = any(s.p_flags & EXECUTE and start <= s.p_vaddr < end for s in image.loads)
            if start < end and (has_code or end - PAGE > last.p_vaddr + last.p_memsz):
                yield "its PT_GNU_RELRO would protect memory that is not its data"


def _tables(image: Image, memory: Memory) -> Iterator[str]:
    values = image.values
    if tags.SYMTAB not in values:
        yield "it has no DT_SYMTAB"
    for name, (address, size) in _TABLES.items():
        if values.get(address) and size and size not in values:
            yield f"its {name} has no size"
        length = values.get(size, 1) if size else 1
        if address in values and not memory.allows(READ, values[address], length):
            yield f"its {name} lies outside the memory that it loads"
    for name, tag in {"DT_INIT": tags.INIT, "DT_FINI": tags.FINI}.items():
        if tag in values and not memory.is_code(values[tag]) and machine.cpu(image) != "ppc64":
            yield f"its {name} is address {values[tag]:#x}, which is not executable code"
    for table, size, words in (
        (tags.RELA, tags.RELAENT, 3),
        (tags.REL, tags.RELENT, 2),
        (tags.RELR, tags.RELRENT, 1),
    ):
        if table in values and values.get(size) != words * image.word_size:
            yield "its relocations have a size that the loader refuses"
    forms = [tags.RELA] if image.word_size == 8 else [tags.RELA, tags.REL]
    has_known_form = values.get(tags.PLTREL, tags.RELA) in forms
    if (tags.PLTREL in values) != (tags.JMPREL in values) or not has_known_form:
        yield "its DT_PLTREL and DT_JMPREL do not describe a table that the loader takes"
    counted = values.get(tags.RELACOUNT, 0) * relocations.ENTRY_SIZE
    if image.word_size == 8 and counted > values.get(tags.RELASZ, 0):
        yield "DT_RELACOUNT counts more relocations than it has"


def _versions(image: Image) -> Iterator[str]:
    values, needs = image.values, image.version_needs
    if (needs or tags.VERDEF in values) and tags.VERSYM not in values:
        yield "it has symbol versions, and no DT_VERSYM"
    defined = image.defined_versions
    formats = {need.format for need in needs} | {form for form, _ in defined}
    if formats - {1}:
        yield "its symbol versions are in a format that the loader does not know"
    for version in [*(v for need in needs for v in need.versions), *(v for _, v in defined[1:])]:
        if version.hash != hashes.sysv_hash(name := image.string(version.name)):
            yield f"its version {name} is stored with a wrong hash"
    if symbols.has_unknown_version(image):
        yield "a symbol has a version that the file does not list"
    names = {image.string(version.name) for need in needs for version in need.versions}
    is_for_glibc = names and "libc.so.6" in image.linkage.needed
    if tags.RELR in values and is_for_glibc and "GLIBC_ABI_DT_RELR" not in names:
        yield "it has packed relocations, and does not ask for GLIBC_ABI_DT_RELR"
