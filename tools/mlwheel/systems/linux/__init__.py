"""Linux: ELF files, glibc's loader, and the manylinux and musllinux tags."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from mlwheel.base.globs import matches
from mlwheel.formats import elf
from mlwheel.formats.elf.symbols import exports
from mlwheel.formats.linkage import Edit, Linkage
from mlwheel.formats.spliced import Piece
from mlwheel.systems import search_path
from mlwheel.systems.context import GPU_DRIVER, PYTHON, SYSTEM, Context, Provider, User
from mlwheel.systems.linux import edits, machine, policy, symbols, tags
from mlwheel.systems.model import System

# Where an extension's suffix spells a CPU otherwise than a tag does.
_CPUS = {"armv7l": "arm", "i686": "i386", "ppc64": "powerpc64", "ppc64le": "powerpc64le"}


class Linux(System):
    name, suffix_word = "Linux", "linux"
    file_type, library_globs = elf.ElfFile, ("*.so*",)
    markers = {"os_name": "posix", "platform_system": "Linux", "sys_platform": "linux"}
    machines = {"x86_64": "x86_64", "aarch64": "aarch64"}
    strip_options, refused_options = ("--strip-unneeded",), ()
    binds_by_library = has_spare_files = follows_symlinks = False
    edits_files_alone = True

    is_native = staticmethod(elf.is_loadable)
    lowest_tag = staticmethod(tags.lowest)
    implied_tags = staticmethod(tags.implied)
    tags_to_try = staticmethod(tags.to_try)
    proved_tag = staticmethod(tags.proved)
    is_driver = staticmethod(policy.is_gpu_driver)
    is_all_bound = staticmethod(policy.is_fully_versioned)
    knows_symbols_of = staticmethod(symbols.is_known)
    defines = staticmethod(symbols.defines)
    owner_of = staticmethod(symbols.owner)
    bundle = staticmethod(edits.bundle)
    parts = staticmethod(elf.parts)
    edit = staticmethod(edits.edit)

    def read(self, stream: IO[bytes], *, quickly: bool = False) -> list[elf.ElfFile]:
        return [elf.read(stream, quickly=quickly)]

    def exports(self, stream: IO[bytes]) -> Iterable[str]:
        return exports(elf.Image(stream))

    def apply(self, stream: IO[bytes], edit: Edit, name: str) -> Sequence[Piece]:
        edited = elf.apply_edit(image := elf.Image(stream), edit)
        return edited.pieces if edited else [range(image.size)]

    def cpus_of(self, tag: str) -> list[str]:
        return list(filter(None, [policy.cpu_of(tag)]))

    def tag_for(self, cpu: str) -> str:
        return f"linux_{cpu}"

    def takes_suffix(self, suffix: str, platform: str, cpu: str) -> bool:
        is_for_other_libc = "manylinux" in platform and "musl" in suffix
        return suffix.partition("-")[0] == _CPUS.get(cpu, cpu) and not is_for_other_libc

    def is_named(self, need: str, globs: Iterable[str]) -> bool:
        """An entry with a slash is a path, which no other file of that name satisfies."""
        return matches(need, globs)

    def searched_folders(
        self, linkage: Linkage, own: tuple[str, ...], inherited: tuple[str, ...], context: Context
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """A RUNPATH hides every RPATH from its own file, and is not handed on."""
        return (own, inherited) if linkage.runpath else (own + inherited, own + inherited)

    def candidates(self, user: User, need: str, context: Context) -> Iterable[str]:
        if "/" in need:
            return context.followed([need], user)
        return super().candidates(user, need, context)

    def usable_copies(self, user: User, need: str, context: Context) -> Sequence[str]:
        scheme = search_path.scheme_of(user.origin)
        copies = [
            copy
            for copy in context.copies(need)
            if search_path.scheme_of(search_path.folder_of(copy)) == scheme
        ]
        if not copies or "/" in need or edits.is_from_the_system(user, need, context):
            return ()
        # A file that lost no entry may get one of several copies through an RPATH that it
        # inherits, and a guess could change which.
        return copies if len(copies) == 1 or context.is_from_bazel(user) else ()

    def builtin_provider(self, user: User, need: str, context: Context) -> Provider | None:
        choose = policy.governing if context.is_strict else policy.newest
        promised, is_of_glibc = choose(context.platform, user.file.cpu), policy.is_glibc(need)
        if (promised and promised.has_library(need)) or (is_of_glibc and context.is_strict):
            return SYSTEM._replace(is_replaceable=not is_of_glibc)
        if policy.is_libpython(need):
            return PYTHON
        if policy.is_gpu_driver(need) or need.startswith("libdrm_amdgpu.so"):
            return GPU_DRIVER
        if "/" in need and isinstance(user.node, str) and search_path.is_portable(need):
            return Provider("the folder that it names")
        return None

    def versions_lacking(self, file: Any, need: str, library: Any) -> list[str]:
        # The loader only warns of a library that defines none, but aborts if it has no table.
        if library.has_version_table and not library.defined_versions:
            return []
        needed = file.versions.get(need, {}).keys()
        return sorted(needed - {*library.defined_versions, *file.weak_versions})

    def places(self, user: User, need: str, context: Context) -> Iterator[tuple[Path, bool]]:
        if "/" in need:
            yield Path(need), True
            return
        variable = os.environ.get("LD_LIBRARY_PATH")
        named = [part or "." for part in re.split("[:;]", variable)] if variable else []
        own = list(filter(search_path.is_absolute, user.folders))
        for folder in named + own if user.file.linkage.runpath else own + named:
            yield Path(folder, need), True
        yield from ((path, False) for path in machine.usual_places(need, user.file.cpu))


INSTANCE = Linux()
