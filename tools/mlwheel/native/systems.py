"""Windows and macOS: which of the two a tag is for, and a wheel's native files there."""

import importlib
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import IO, Protocol, cast

from packaging.utils import canonicalize_name

from mlwheel.base.globs import matches
from mlwheel.formats.ar import ObjectFile
from mlwheel.formats.binary import Binary
from mlwheel.formats.linkage import Edit, Linkage
from mlwheel.formats.spliced import Piece
from mlwheel.native import search_path
from mlwheel.wheel import Headers
from mlwheel.wheel.requirements import always_required

_WINDOWS_CPUS = {"win32": "x86", "win_amd64": "x86_64", "win_arm64": "arm64"}
_MACOS_TAG = re.compile(r"macosx_(\d{1,3})_(\d{1,3})_(\w+)")
_MACOS_CPUS = {"universal2": ("arm64", "x86_64"), "arm64": ("arm64",)}
_FIRST_ON_ARM = (11, 0)
# `import torch` loads these. They are named as on Windows, in lower case.
_TORCH = ("c10*", "torch", "torch_*", "shm", "omp", "iomp5md", "fbgemm", "uv")
_TORCH_CUDA = ("cudart64_*", "cublas*", "cudnn*", "cufft*", "curand*", "cuso*", "cusp*", "nvrtc*")


class Format(Protocol):
    """The packages `pe` and `macho`."""

    def is_loadable(self, head: bytes) -> bool: ...

    def read(self, stream: IO[bytes]) -> list[Binary]: ...

    def read_object(self, content: bytes) -> ObjectFile | None: ...

    def apply_edit(self, stream: IO[bytes], edit: Edit, name: str) -> list[Piece]: ...


@dataclass(frozen=True)
class System:
    name: str
    package: str
    extension_suffix: str

    @staticmethod
    def from_json(name: str) -> "System":
        """As the rules name it."""
        return {"macos": MACOS, "windows": WINDOWS}[name]

    @property
    def format(self) -> Format:
        """Imported on use, so that a Linux wheel does not pay for it."""
        return cast(Format, importlib.import_module(f"mlwheel.formats.{self.package}"))


WINDOWS, MACOS = System("Windows", "pe", ".pyd"), System("macOS", "macho", ".so")


def system_of(platform: str) -> System | None:
    """None for Linux, for `any`, and for tags that mix systems."""
    tags = platform.split(".")
    if all(tag in _WINDOWS_CPUS for tag in tags):
        return WINDOWS
    return MACOS if all(map(_MACOS_TAG.fullmatch, tags)) else None


def promises(platform: str) -> dict[str, tuple[int, int]]:
    """The CPUs that the tags are for, each with the oldest macOS that takes the wheel."""
    found: dict[str, tuple[int, int]] = {}
    for tag in platform.split("."):
        if mac := _MACOS_TAG.fullmatch(tag):
            # The older names for several CPUs, such as intel, all cover x86_64.
            for cpu in _MACOS_CPUS.get(mac[3], ("x86_64",)):
                version = max(
                    (int(mac[1]), int(mac[2])), _FIRST_ON_ARM if cpu == "arm64" else (0, 0)
                )
                found[cpu] = min(found.get(cpu, version), version)
        else:
            found[_WINDOWS_CPUS[tag]] = (0, 0)
    return found


def raised(platform: str, binaries: Sequence[Binary]) -> str:
    """The tags, each for a macOS that all the code of its CPUs runs on."""
    tags = set()
    for tag in platform.split("."):
        promised = promises(tag)
        late = [
            b.oldest_version for b in binaries if b.oldest_version > promised.get(b.cpu, (999,))
        ]
        if late and (mac := _MACOS_TAG.fullmatch(tag)):
            major, minor = max(late)
            # From 11 on, installers know only major versions.
            tag = f"macosx_{major}_{minor if major == 10 else 0}_{mac[3]}"
        tags.add(tag)
    return ".".join(sorted(tags))


def lowest(platform: str, binaries: Sequence[Binary]) -> str:
    oldest = re.sub(r"macosx_\d+_\d+", "macosx_10_9", platform).replace("10_9_arm64", "11_0_arm64")
    return raised(oldest, binaries)


def merged(binaries: Sequence[Binary]) -> Linkage:
    """That of all the slices of a file."""
    return Linkage(
        soname=binaries[0].linkage.soname,
        needed=tuple(dict.fromkeys(name for one in binaries for name in one.linkage.needed)),
        rpath=tuple(dict.fromkeys(entry for one in binaries for entry in one.linkage.rpath)),
    )


def is_of_torch(library: str) -> bool:
    return matches(
        file_name(library).removeprefix("lib").partition(".")[0], ["c10*", "torch", "torch_*"]
    )


def file_name(library: str) -> str:
    """Both systems ignore its case."""
    return posixpath.basename(library).lower()


@dataclass(frozen=True)
class Shipped:
    """A wheel's native files, by their paths in it."""

    system: System
    files: Mapping[str, Sequence[Binary]]
    metadata: Headers
    excluded: Sequence[str]
    """Globs for the libraries that users bring."""

    def only(self, cpu: str) -> "Shipped":
        """What a machine with that CPU can load."""
        usable = {m: [one for one in found if one.cpu == cpu] for m, found in self.files.items()}
        return replace(self, files={member: found for member, found in usable.items() if found})

    def copies(self, library: str) -> list[str]:
        return self._by_name.get(file_name(library), [])

    def at(self, path: str) -> str | None:
        """The member that is installed there, relative to site-packages."""
        folder = posixpath.dirname(posixpath.normpath(path)).lower() or "."
        here = (m for m in self.copies(path) if search_path.folder_of(m).lower() == folder)
        return next(here, None)

    def provider(self, library: str) -> str:
        """Who brings a library that is neither the wheel's nor the system's, or ""."""
        name = file_name(library)
        if any(
            matches(text.lower(), [g.lower() for g in self.excluded]) for text in (library, name)
        ):
            return "users"
        stem = name.removeprefix("lib").partition(".")[0]
        is_by_name = "/" not in library or library.startswith("@")
        if is_by_name and "torch" in self.required and matches(stem, _TORCH + _TORCH_CUDA):
            return "a required package"
        return ""

    @cached_property
    def required(self) -> set[str]:
        """The packages that installing the wheel brings."""
        always = always_required(self.metadata, self.system.name)
        return {canonicalize_name(one.name) for one in always}

    @cached_property
    def extensions(self) -> list[str]:
        return [
            member
            for member, binaries in self.files.items()
            if member.endswith((".pyd", ".so")) and any(one.entry_points for one in binaries)
        ]

    @cached_property
    def essential(self) -> set[str]:
        """The extensions and what they need. Without any, every file. Others may go unused."""
        queue = list(self.extensions or self.files)
        found = set(queue)
        for member in queue:
            needed = merged(self.files[member]).needed
            new = {copy for name in needed for copy in self.copies(name)} - found
            found |= new
            queue += new
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for member in sorted(self.files):
            found.setdefault(file_name(member), []).append(member)
        return found
