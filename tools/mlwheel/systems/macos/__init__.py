"""macOS: Mach-O files, dyld, and tags that name the oldest release."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from mlwheel.formats import macho
from mlwheel.formats.ar import Definition
from mlwheel.formats.macho.symbols import read_object
from mlwheel.systems import search_path
from mlwheel.systems.context import PYTHON, SYSTEM, Context, Provider, User
from mlwheel.systems.macos import edits, tags
from mlwheel.systems.macos.edits import RPATH, is_of_the_system
from mlwheel.systems.model import System
from mlwheel.systems.walk import Walk

_PYTHON = re.compile(r"Python[3T]?\.framework/|libpython3[^/]*\.dylib$")
# Only an absolute name shows that the linker saw a library in the SDK. A run path finds these too.
_BY_RUN_PATH = re.compile(
    r"/usr/lib/(swift/libswift\w+|lib(System(\.B)?|objc(\.A)?|(c\+\+|expat|z)(\.1)?|c\+\+abi|ffi"
    r"|(iconv|xml2)(\.2)?|bz2(\.1\.0)?|curl(\.4)?|edit(\.3)?|lzma(\.5)?|sqlite3))\.dylib"
)
# Every process has C++'s runtime.
_OF_EVERY_PROCESS = re.compile(
    r"_Z(T[A-Za-z]|GV)?N?K?(St|10__cxxabiv1)|_Z(nw|na|dl|da)|_ZT[IS]P?K?[a-z]"
    r"|__(cxa|gxx|dynamic_cast)|_Unwind_|dyld_stub_binder"
)


class MacOS(System):
    name, suffix_word = "macOS", "darwin"
    file_type, library_globs = macho.MachOFile, ("*.so*", "*.dylib")
    markers = {"os_name": "posix", "platform_system": "Darwin", "sys_platform": "darwin"}
    machines = {"arm64": "arm64", "x86_64": "x86_64"}
    strip_options, shares_symbols = ("-S", "-x"), True

    is_native = staticmethod(macho.is_loadable)
    read = staticmethod(macho.read)
    exports = staticmethod(macho.exports)
    parts = staticmethod(macho.parts)
    read_object = staticmethod(read_object)
    apply = staticmethod(macho.apply_edit)
    bundle = staticmethod(edits.bundle)
    edit = staticmethod(edits.edit)

    def export_list(self, library: str, symbols: Mapping[str, Definition]) -> list[str]:
        return [f"_{name}" for name in symbols]

    def cpus_of(self, tag: str) -> list[str]:
        return list(tags.promises(tag))

    def tag_for(self, cpu: str) -> str:
        return f"macosx_11_0_{cpu}"

    def takes_suffix(self, suffix: str, platform: str, cpu: str) -> bool:
        return suffix == self.suffix_word

    def lowest_tag(self, walks: Sequence[Walk[Any]]) -> tuple[str, str]:
        oldest = re.sub(r"macosx_\d+_\d+", "macosx_10_9", walks[0].context.platform)
        return tags.raised(oldest.replace("10_9_arm64", "11_0_arm64"), walks), ""

    def proved_tag(self, walks: Sequence[Walk[Any]]) -> str:
        return tags.raised(walks[0].context.platform, walks)

    def folded(self, path: str) -> str:
        """APFS also takes the two spellings of an accented letter for one."""
        return unicodedata.normalize("NFD", path.casefold())

    def loaded_as(self, need: str, user: User) -> list[str | None]:
        """dyld knows a library by its install name."""
        return [user.file.linkage.soname]

    def in_elf_terms(self, entry: str, is_program: bool = False) -> str:
        starts = "loader|executable" if is_program else "loader"
        return re.sub(rf"^@({starts})_path(?=/|$)", "$ORIGIN", entry)

    def candidates(self, user: User, need: str, context: Context) -> Iterable[str]:
        if need.startswith(RPATH):
            return super().candidates(user, need.removeprefix(RPATH), context)
        return context.followed([self.in_elf_terms(need, user.file.is_program)], user)

    def usable_copies(self, user: User, need: str, context: Context) -> Sequence[str]:
        return () if self.builtin_provider(user, need, context) else context.copies(need)

    def builtin_provider(self, user: User, need: str, context: Context) -> Provider | None:
        if is_of_the_system(need):
            return SYSTEM
        paths = map(posixpath.normpath, self.candidates(user, need, context))
        for number, path in enumerate(filter(search_path.is_absolute, paths)):
            if _BY_RUN_PATH.fullmatch(path):
                # An earlier folder of this machine may have the file's own build of it.
                return SYSTEM._replace(is_certain=not number)
        return PYTHON if _PYTHON.search(need) else None

    def may_find(self, walk: Walk[str], member: str, need: str) -> bool:
        context, loaded = walk.context, walk.files[member]
        named = [c for c in context.copies(need) if walk.natives[c].linkage.soname == need]
        if named and (self.folded(need) in walk.in_extensions or context.code.may_open(need)):
            return True
        # It may lie in a required package for which there is no layout.
        paths = self.candidates(loaded.user._replace(folders=tuple(loaded.folders)), need, context)
        tops = {path.partition("/")[0] for path in paths}
        tops -= {other.partition("/")[0] for other in context.members}
        return not context.providers.always_required.isdisjoint(map(canonicalize_name, tops))

    def defines(self, symbol: str, loaded: Iterable[str], linked: Iterable[str], tag: str) -> bool:
        return bool(_OF_EVERY_PROCESS.match(symbol))

    def places(self, user: User, need: str, context: Context) -> Iterator[tuple[Path, bool]]:
        for folder in filter(None, os.environ.get("DYLD_LIBRARY_PATH", "").split(":")):
            yield Path(folder, posixpath.basename(need)), True
        for path in filter(search_path.is_absolute, self.candidates(user, need, context)):
            yield Path(path), True


INSTANCE = MacOS()
