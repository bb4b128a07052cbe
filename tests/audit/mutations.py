"""Changes to single fields of a 64-bit ELF file. pyelftools says where the fields are."""

import struct
from dataclasses import dataclass

from elftools.elf.elffile import ELFFile

FAR = 1 << 32
# Nothing reads this tag.
IGNORED_TAG = 0x6FFFFDF5


@dataclass(frozen=True)
class Field:
    name: str
    at: int
    form: str
    values: object
    """Takes a random generator and the old value, and gives new ones to choose from."""

    def changed(self, content, random):
        (old,) = struct.unpack_from(self.form, content, self.at)
        new = random.choice(self.values(random, old)) % (1 << 8 * struct.calcsize(self.form))
        content = bytearray(content)
        struct.pack_into(self.form, content, self.at, new)
        return f"{self.name}: {old:#x} -> {new:#x}", bytes(content)


def any_byte(random, _):
    return [0, 1, 2, 3, random.randrange(256)]


def far(random, old):
    """Where nothing is mapped. A nearer address could be another library's."""
    return [old + FAR * random.randrange(1 << 15, 1 << 16)]


def fields(path):
    """Left out are the changes whose effect depends on running the file's own code."""
    with path.open("rb") as file:
        elf = ELFFile(file)
        data = elf.get_section_by_name(".data")["sh_addr"]
        code = elf.get_section_by_name(".text")["sh_addr"]
        return [
            *_header(elf, data),
            *_segments(elf),
            *_dynamic(elf, data),
            *_relocations(elf, code, data),
            *_symbols(elf),
        ]


def _header(elf, data):
    for at in range(6, 16):
        yield Field(f"e_ident[{at}]", at, "B", any_byte)
    yield Field("e_version", 20, "I", any_byte)
    yield Field("e_entry", 24, "Q", lambda r, old: [*far(r, old), data])
    yield Field("e_flags", 48, "I", any_byte)
    yield Field("e_phentsize", 54, "H", lambda *_: [0, 32, 64])
    yield Field("e_phnum", 56, "H", lambda *_: [0, 1, 2])


def _segments(elf):
    for number, segment in enumerate(elf.iter_segments()):
        at, kind = elf["e_phoff"] + 56 * number, segment["p_type"]
        name = f"{kind} {number}"
        yield Field(f"{name} p_paddr", at + 24, "Q", far)
        if kind == "PT_LOAD":
            yield Field(f"{name} p_offset", at + 8, "Q", lambda r, old: [old + r.randrange(1, 99)])
            yield Field(f"{name} p_vaddr", at + 16, "Q", lambda r, old: [old + r.randrange(1, 99)])
            yield Field(f"{name} p_memsz", at + 40, "Q", far)
            yield Field(f"{name} p_align", at + 48, "Q", lambda *_: [0x1000, 0x10000])
            if segment["p_flags"] != 4 or not segment["p_offset"]:
                yield Field(f"{name} p_flags", at + 4, "I", lambda _, old: [0, 4, old | 2])
                yield Field(f"{name} p_type", at, "I", lambda *_: [0])
        if kind in ("PT_DYNAMIC", "PT_TLS", "PT_GNU_RELRO"):
            yield Field(f"{name} p_vaddr", at + 16, "Q", far)
        if kind in (
            "PT_DYNAMIC",
            "PT_INTERP",
            "PT_NOTE",
            "PT_GNU_RELRO",
            "PT_GNU_EH_FRAME",
            "PT_TLS",
        ):
            yield Field(f"{name} p_type", at, "I", lambda *_: [0])
        # A program has the places of its own variables in its code.
        if kind == "PT_TLS" and not elf.get_section_by_name(".interp"):
            yield Field(
                f"{name} p_memsz",
                at + 40,
                "Q",
                lambda r, old: [old + r.randrange(900), r.randrange(2000, 99000)],
            )
            yield Field(f"{name} p_align", at + 48, "Q", lambda r, _: [1 << r.randrange(2, 10)])
        if kind == "PT_INTERP":
            for offset in (1, 8, segment["p_filesz"] - 1):
                yield Field(
                    f"interpreter[{offset}]", segment["p_offset"] + offset, "B", lambda *_: b"xyz"
                )


_ADDRESSES = "STRTAB SYMTAB GNU_HASH HASH VERSYM VERNEED VERDEF RELA JMPREL INIT_ARRAY FINI_ARRAY"
_VALUES = {
    "DT_RELAENT": [0, 16, 24],
    "DT_PLTREL": [0, 7, 17],
    "DT_SYMENT": [0, 24],
    "DT_FLAGS_1": [1, 0x41, 0x8000001],
}
_REMOVABLE = "STRTAB SYMTAB RELASZ RELAENT RELA PLTRELSZ JMPREL PLTREL INIT FINI INIT_ARRAYSZ"
_REMOVABLE += " FINI_ARRAYSZ RELACOUNT SYMENT VERSYM VERNEEDNUM VERDEFNUM GNU_HASH HASH SONAME"


def _dynamic(elf, data):
    section = elf.get_section_by_name(".dynamic")
    for number, tag in enumerate(section.iter_tags()):
        at, name = section["sh_offset"] + 16 * number, tag["d_tag"]
        if name[3:] in _ADDRESSES.split():
            yield Field(name, at + 8, "Q", far)
        if name in ("DT_INIT", "DT_FINI"):
            yield Field(name, at + 8, "Q", lambda r, old: [*far(r, old), data, 0x40])
        if name in ("DT_RELASZ", "DT_PLTRELSZ", "DT_INIT_ARRAYSZ"):
            yield Field(name, at + 8, "Q", lambda _, old: [old + (24 << 26)])
        if name == "DT_RELACOUNT":
            yield Field(name, at + 8, "Q", lambda _, old: [0, old - 1, old + 1, old + 2])
        if name == "DT_NEEDED":
            yield Field(name, at + 8, "Q", lambda _, old: [old + 1])
        if name in _VALUES:
            yield Field(name, at + 8, "Q", lambda *_, name=name: _VALUES[name])
        if name[3:] in _REMOVABLE.split():
            yield Field(f"no {name}", at, "Q", lambda *_: [IGNORED_TAG])


def _relocations(elf, code, data):
    constructors = [
        elf.get_section_by_name(name)["sh_addr"] for name in (".init_array", ".fini_array")
    ]
    for section in elf.iter_sections("SHT_RELA"):
        for number, relocation in enumerate(section.iter_relocations()):
            at, name = section["sh_offset"] + 24 * number, f"{section.name}[{number}]"
            yield Field(f"{name} r_offset", at, "Q", lambda r, old: [*far(r, old), code, 0x40])
            if relocation["r_info_sym"]:
                yield Field(f"{name} type", at + 8, "I", lambda r, _: [r.randrange(50, 999)])
                yield Field(
                    f"{name} symbol", at + 12, "I", lambda r, _: [r.randrange(1 << 30, 1 << 31)]
                )
            if relocation["r_offset"] in constructors:
                yield Field(f"{name} r_addend", at + 16, "Q", lambda r, old: [*far(r, old), data])


def _symbols(elf):
    table = elf.get_section_by_name(".dynsym")
    for number, symbol in enumerate(table.iter_symbols()):
        at = table["sh_offset"] + 24 * number
        if symbol.name in ("answer", "helper", "shared", "weak_one", "__gmon_start__"):
            yield Field(f"{symbol.name} st_name", at, "I", lambda _, old: [old + 1])
            yield Field(f"{symbol.name} st_size", at + 16, "Q", any_byte)
        if symbol.name in ("weak_one", "__gmon_start__"):
            yield Field(f"{symbol.name} binding", at + 4, "B", lambda _, old: [old & 15 | 16])
    needs = elf.get_section_by_name(".gnu.version_r")
    if needs:
        at = needs["sh_offset"]
        yield Field("vn_version", at, "H", any_byte)
        yield Field("vn_file", at + 4, "I", lambda _, old: [old + 1])
        first = at + next(needs.iter_versions())[0]["vn_aux"]
        yield Field("vna_hash", first, "I", lambda r, old: [old ^ 1 << r.randrange(28)])
        yield Field("vna_name", first + 8, "I", lambda _, old: [old + 1])
    definitions = elf.get_section_by_name(".gnu.version_d")
    if definitions and definitions.num_versions() > 1:
        second = definitions["sh_offset"] + next(definitions.iter_versions())[0]["vd_next"]
        yield Field("vd_version", second, "H", any_byte)
        yield Field("vd_hash", second + 8, "I", lambda r, old: [old ^ 1 << r.randrange(28)])
    if hashes := elf.get_section_by_name(".gnu.hash"):
        at = hashes["sh_offset"]
        yield Field("nbuckets", at, "I", lambda *_: [0])
        yield Field("bloom size", at + 8, "I", lambda *_: [3, 5])
        yield Field("bloom filter", at + 16, "Q", lambda *_: [0, -1])
