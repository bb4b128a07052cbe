"""What each platform tag lets a wheel take from the system. The data is auditwheel's."""

import json
import re
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from typing import Any

from mlwheel.base.errors import InputError
from mlwheel.base.globs import matches

_LOADERS = ("ld-linux*", "ld64.so.?", "ld-musl-*")
# Each must match the kernel module of the machine that it runs on.
_NVIDIA_DRIVER_PARTS = (
    "allocator api cbl cfg compiler eglcore encode fatbinaryloader fbc glcore glsi glvkspirv "
    "gpucomp ifr ml ngx nvvm nvvm70 opencl opticalflow ptxjitcompiler rtcore sandboxutils tls"
)
_GPU_DRIVERS = (
    *("libcuda.so*", "libcudadebugger.so*", "libnvcuvid.so*", "libnvoptix.so*"),
    *(f"libnvidia-{part}.so*" for part in _NVIDIA_DRIVER_PARTS.split()),
    *("libamdocl*", "libigdrcl.so*", "libze_intel_gpu.so*"),
)
_TAG = re.compile(r"(manylinux|musllinux)_(\d+)_(\d+)_(\w+)")
_GLIBC_VERSION = re.compile(r"GLIBC_2\.(\d+)")
_GLIBC = re.compile(r"lib(anl|c|dl|m|mvec|pthread|resolv|rt|util)\.so\.\d|libnsl\.so\.1")
_GCC = re.compile(r"lib(atomic|gcc_s|stdc\+\+)\.so\.\d")


@dataclass(frozen=True)
class Policy:
    family: str
    level: tuple[int, int]
    cpu: str
    libraries: frozenset[str]
    versions: dict[str, list[str]]
    """Maps a prefix such as GLIBC to what may follow it."""
    forbidden_symbols: dict[str, list[str]]

    @property
    def tag(self) -> str:
        return f"{self.family}_{self.level[0]}_{self.level[1]}_{self.cpu}"

    @property
    def spellings(self) -> list[str]:
        """The tag, and any older name such as manylinux2014_x86_64."""
        name = self.tag.removesuffix(f"_{self.cpu}")
        aliases = (a for e in _data(self.family) if e["name"] == name for a in e["aliases"])
        return [self.tag, *(f"{alias}_{self.cpu}" for alias in aliases)]

    def has_library(self, name: str) -> bool:
        if self.family == "musllinux" and name.startswith("libc.musl-"):
            return True
        return name in self.libraries or is_loader(name)

    def has_version(self, version: str) -> bool:
        if glibc := _GLIBC_VERSION.fullmatch(version):
            return self.family == "manylinux" and (2, int(glibc[1])) <= self.level
        prefix, _, rest = version.partition("_")
        return prefix not in self.versions or rest in self.versions[prefix]


@cache
def policies(family: str, cpu: str) -> list[Policy]:
    """The oldest first."""
    found = []
    for entry in _data(family):
        if (versions := entry["symbol_versions"].get(cpu)) is not None:
            _, major, minor = entry["name"].split("_")
            level, libraries = (int(major), int(minor)), frozenset(entry["lib_whitelist"])
            found.append(Policy(family, level, cpu, libraries, versions, entry["blacklist"]))
    return sorted(found, key=lambda policy: policy.level)


@cache
def policy_for(tag: str) -> Policy | None:
    """None for a tag that promises nothing, or that names no known policy."""
    parts = _TAG.fullmatch(modern_tag(tag))
    if not parts:
        return None
    level = int(parts[2]), int(parts[3])
    # A tag between two policies has the libraries of the older, and its own glibc.
    older = [policy for policy in policies(parts[1], parts[4]) if policy.level <= level]
    return replace(older[-1], level=level) if older else None


def newest(platform: str, cpu: str) -> Policy | None:
    """It has every library that any policy of that C library allows."""
    known = policies("musllinux" if "musllinux" in platform else "manylinux", cpu)
    return known[-1] if known else None


@cache
def governing(platform: str, cpu: str) -> Policy:
    """The oldest policy among a wheel's tags, or the newest of all if they promise nothing."""
    promised = sorted(filter(None, map(policy_for, platform.split("."))), key=lambda p: p.level)
    if not (candidates := promised[:1] or policies("manylinux", cpu)[-1:]):
        raise InputError(f"no policy is known for {cpu}")
    return candidates[0]


def modern_tag(tag: str) -> str:
    """manylinux_2_17_x86_64 for manylinux2014_x86_64."""
    alias, _, cpu = tag.partition("_")
    if not alias.startswith("manylinux") or alias == "manylinux":
        return tag
    names = (entry["name"] for entry in _data("manylinux") if alias in entry["aliases"])
    return f"{next(names, alias)}_{cpu}" if cpu else tag


def cpu_of(tag: str) -> str | None:
    """None unless the tag is for Linux."""
    parts = re.fullmatch(r"(?:linux|(?:many|musl)linux_\d+_\d+)_(\w+)", modern_tag(tag))
    return parts[1] if parts else None


@cache
def is_loader(library: str) -> bool:
    return matches(library, _LOADERS)


def is_glibc(library: str) -> bool:
    return bool(_GLIBC.fullmatch(library)) or is_loader(library)


@cache
def is_gpu_driver(library: str) -> bool:
    return matches(library, _GPU_DRIVERS)


def is_libpython(library: str) -> bool:
    return bool(re.fullmatch(r"(.*/)?libpython\d[\d.]*[a-z]*\.so.*", library))


def is_fully_versioned(library: str) -> bool:
    """Each of its symbols has a version, so one without a version does not come from it."""
    return is_glibc(library) or bool(_GCC.fullmatch(library))


def is_on_every_system(library: str) -> bool:
    return any(library in entry["lib_whitelist"] for entry in _data("manylinux"))


@cache
def _data(family: str) -> list[dict[str, Any]]:
    path = resources.files("auditwheel") / "policy" / f"{family}-policy.json"
    return list(json.loads(path.read_bytes()))
