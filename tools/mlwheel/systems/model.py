"""What a system must say of itself, and the one `resolve` that follows from it."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, NamedTuple

from mlwheel.base.globs import matches
from mlwheel.formats.ar import Definition, ObjectFile
from mlwheel.formats.linkage import Edit, Linkage
from mlwheel.formats.native import NativeFile
from mlwheel.formats.parts import Part
from mlwheel.formats.spliced import Piece
from mlwheel.providers.layout import Layout
from mlwheel.providers.table import Providers
from mlwheel.systems import search_path
from mlwheel.systems.context import PACKAGE, USERS, Context, Provider, User
from mlwheel.systems.edits import Bundle, Closure, Relink
from mlwheel.systems.walk import Walk
from mlwheel.wheel import Headers, WheelFile

# How much of a file `is_native` needs.
HEAD_SIZE = 32


class Resolution(NamedTuple):
    provider: Provider | None
    """Who has such a library outside the wheel."""
    member: str = ""
    """The wheel's file that the loader finds as things stand."""
    earlier: tuple[str, ...] = ()
    """The folders of the user's machine that it searches before that one."""
    copies: Sequence[str] = ()
    """If it finds none: the wheel's files to which an edit may lead it."""


class System(ABC):
    """A method that is not abstract has the most common rule. `checks` beside it has its checks."""

    name: str
    file_type: type[NativeFile]
    library_globs: tuple[str, ...]
    """For the usual names of libraries and extensions."""
    extension_suffix = ".so"
    suffix_word: str
    """The suffix of an extension for one Python has it, as in .cpython-312-darwin.so."""
    markers: Mapping[str, str]
    machines: Mapping[str, str]
    """For each CPU, the marker `platform_machine`."""
    strip_options: tuple[str, ...]
    refused_options: tuple[str, ...] = ("--plat", "--remove-needed", "--search-path-tag")
    binds_by_library = True
    """Whether a symbol that the linker found in a library is looked up in that one alone."""
    shares_symbols = False
    """Whether all that a process has loaded can define a later file's symbols."""
    has_spare_files = True
    """Whether wheels often hold files that nothing loads, whose faults are then mere warnings."""
    searches_the_machine = True
    """Whether the loader, and not only bundling, tries the `places` that nothing leads it to."""
    follows_symlinks = True
    """Whether a library's own folder is that of the real file."""
    edits_files_alone = False
    """Whether a plain repair needs only the names of the other files, and no walk."""

    # Files.

    @abstractmethod
    def is_native(self, head: bytes) -> bool: ...

    @abstractmethod
    def read(self, stream: IO[bytes], *, quickly: bool = False) -> Sequence[NativeFile]:
        """The code for each CPU. A quick reading has what a plan needs."""

    @abstractmethod
    def exports(self, stream: IO[bytes]) -> Iterable[str]: ...

    @abstractmethod
    def parts(self, stream: IO[bytes]) -> Iterator[Part]: ...

    def read_object(self, content: bytes) -> ObjectFile | None:
        """For a system whose linker must be given a list of exports."""
        return None

    def export_list(self, library: str, symbols: Mapping[str, Definition]) -> list[str]:
        """The lines of that list. `library` is empty for an extension."""
        return list(symbols)

    # Tags.

    @abstractmethod
    def cpus_of(self, tag: str) -> Sequence[str]:
        """Empty for another system's tag."""

    @abstractmethod
    def tag_for(self, cpu: str) -> str: ...

    @abstractmethod
    def takes_suffix(self, suffix: str, platform: str, cpu: str) -> bool:
        """Whether a Python for that platform imports an extension whose name ends so."""

    def lowest_tag(self, walks: Sequence[Walk[Any]]) -> tuple[str, str]:
        """The platform that the most machines can truly take, and what rules out a lower one."""
        return walks[0].context.platform, ""

    def tags_to_try(self, platform: str, asked: str, files: Sequence[NativeFile]) -> list[str]:
        """For bundling, in order. Each may leave other libraries to the system."""
        return [platform]

    def proved_tag(self, walks: Sequence[Walk[Any]]) -> str:
        """After bundling. Raises UnprovedTagError if the one that was tried will not do."""
        return walks[0].context.platform

    def implied_tags(self, tag: str) -> list[str]:
        """Those that every machine which takes this one takes too."""
        return []

    def cpus_in(self, platform: str) -> list[str]:
        return list(dict.fromkeys(cpu for tag in platform.split(".") for cpu in self.cpus_of(tag)))

    # The loader.

    def folded(self, path: str) -> str:
        """Equal for two paths that the file system takes for one."""
        return path

    @property
    def ignores_case(self) -> bool:
        return self.folded("A") == self.folded("a")

    def key(self, need: str) -> str:
        """The file name in a needed entry, folded."""
        return self.folded(posixpath.basename(need))

    def is_named(self, need: str, globs: Iterable[str]) -> bool:
        folded = list(map(self.folded, globs))
        return any(matches(text, folded) for text in {self.folded(need), self.key(need)})

    def is_extension(self, member: str, file: NativeFile) -> bool:
        return member.endswith(self.extension_suffix) and bool(file.entry_points)

    def loaded_as(self, need: str, user: User) -> Iterable[str | None]:
        """The needed entries that a file satisfies from then on, once `need` has loaded it."""
        return [need, user.file.linkage.soname]

    def in_elf_terms(self, entry: str, is_program: bool = False) -> str:
        """A path in a file, with $ORIGIN for that file's folder."""
        return entry

    def own_folders(self, user: User, context: Context) -> Iterable[str]:
        entries = dict.fromkeys(user.file.linkage.search_path)
        return context.followed((self.in_elf_terms(e, user.file.is_program) for e in entries), user)

    def searched_folders(
        self, linkage: Linkage, own: tuple[str, ...], inherited: tuple[str, ...], context: Context
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The folders that a file searches, and those that it hands on to its libraries."""
        return own + inherited, own + inherited

    def candidates(self, user: User, need: str, context: Context) -> Iterable[str]:
        """The paths that the loader tries, in the form of `User.folders`."""
        return (posixpath.join(folder, need) for folder in user.folders)

    def usable_copies(self, user: User, need: str, context: Context) -> Sequence[str]:
        return context.copies(need)

    @abstractmethod
    def builtin_provider(self, user: User, need: str, context: Context) -> Provider | None:
        """Who has the library whatever the wheel requires: the system, Python or a driver."""

    def resolve(self, user: User, need: str, context: Context) -> Resolution:
        """Repair, bundling and the audit all ask this, so they cannot disagree."""
        provider, providers = self.builtin_provider(user, need, context), context.providers
        if not (provider and provider.is_system) and providers.is_from_users(need):
            provider = USERS
        elif not (provider and provider.is_certain) and (
            providers.is_provided(need) or providers.holding(need)
        ):
            provider = PACKAGE
        earlier = []
        for path in self.candidates(user, need, context) if context.copies(need) else ():
            if search_path.is_absolute(path):
                earlier.append(posixpath.dirname(path))
            elif member := context.at(path):
                return Resolution(provider, member, tuple(earlier))
        return Resolution(provider, copies=self.usable_copies(user, need, context))

    def may_find(self, walk: Walk[str], member: str, need: str) -> bool:
        """Whether the loader may get a library that `resolve` did not, as the process goes."""
        return False

    def is_driver(self, library: str) -> bool:
        """Whether it must be the user's own, to match the kernel's driver."""
        return False

    def versions_lacking(self, file: NativeFile, need: str, library: NativeFile) -> list[str]:
        """Those that the file needs of the library, which is then an older build."""
        return []

    def is_all_bound(self, library: str) -> bool:
        """Whether the linker ties each symbol of it to it, so that it defines no free import."""
        return True

    def knows_symbols_of(self, library: str) -> bool:
        """Whether `defines` can tell, for a library from outside the wheel."""
        return True

    def defines(self, symbol: str, loaded: Iterable[str], linked: Iterable[str], tag: str) -> bool:
        """Whether the system supplies a free import, with those libraries in the process."""
        return False

    def owner_of(self, symbol: str) -> str | None:
        """The system's library to link for it, if its name shows that."""
        return None

    # This machine, and other packages.

    @abstractmethod
    def places(self, user: User, need: str, context: Context) -> Iterator[tuple[Path, bool]]:
        """Where to look for a library, each with whether the file or the user leads there."""

    def is_own_file(self, path: Path) -> bool:
        """Whether a library on this machine shows that it is a part of the system."""
        return False

    def environments(self, cpu: str = "") -> list[dict[str, str]]:
        machines = [self.machines.get(cpu, cpu)] if cpu else self.machines.values()
        return [{**self.markers, "platform_machine": machine} for machine in machines]

    def providers(
        self,
        metadata: Headers | None = None,
        cpu: str = "",
        pythons: Sequence[str] = (),
        layouts: Sequence[Layout] = (),
        from_users: Sequence[str] = (),
    ) -> Providers:
        machines, metadata = self.environments(cpu), metadata or Headers()
        return Providers(machines, pythons, self.is_named, metadata, layouts, from_users)

    # Edits.

    @abstractmethod
    def bundle(self, closure: Closure) -> Bundle:
        """Places the libraries from outside, and says how each file is to reach what it needs."""

    @abstractmethod
    def edit(
        self, files: Sequence[NativeFile], member: str, relink: Relink, context: Context
    ) -> Edit | None:
        """None if the file is right as it is."""

    @abstractmethod
    def apply(self, stream: IO[bytes], edit: Edit, name: str) -> Sequence[Piece]: ...

    def with_hook(self, file: WheelFile, paths: Sequence[str]) -> bytes | None:
        """A Python file among a Bundle's `hooks`, or None if it has the code already."""
        return None

    def spelt_as_in(self, linkage: Linkage, edit: Edit) -> Edit:
        """Only what applies to that file, whatever case the user wrote."""
        new_names = {self.folded(old): new for old, new in edit.replace_needed.items()}
        folded = {name: self.folded(name) for name in linkage.needed}
        renamed = {name: new_names[key] for name, key in folded.items() if key in new_names}
        return replace(edit, replace_needed=renamed)
