"""The tags of the dynamic section that we read."""

from elftools.elf.enums import ENUM_D_TAG_COMMON


def _tags(names: str) -> list[int]:
    return [ENUM_D_TAG_COMMON[f"DT_{name}"] for name in names.split()]


NULL, NEEDED, SONAME, RPATH, RUNPATH = _tags("NULL NEEDED SONAME RPATH RUNPATH")
STRTAB, STRSZ, SYMTAB, FLAGS_1 = _tags("STRTAB STRSZ SYMTAB FLAGS_1")
FLAGS, TEXTREL, VERSYM = _tags("FLAGS TEXTREL VERSYM")
VERNEED, VERNEEDNUM, VERDEF, VERDEFNUM = _tags("VERNEED VERNEEDNUM VERDEF VERDEFNUM")

# Their value is an offset into the string table.
STRINGS = frozenset(_tags("NEEDED SONAME RPATH RUNPATH AUXILIARY FILTER CONFIG DEPAUDIT AUDIT"))
# Their value is the address of a table that the editor may move.
MOVABLE_TABLES = frozenset(_tags("STRTAB SYMTAB HASH GNU_HASH VERSYM VERNEED VERDEF"))
