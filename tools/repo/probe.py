"""Prints, as JSON, facts that Starlark cannot read for itself."""

from __future__ import annotations

import hashlib
import json
import mmap
import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path

from repo.host import HostError, read_toml, run_main, sha256, string_constants, torch_build

_NEW_ABI_NAME = re.compile(rb"\0_Z(NK?)?(?!9__gnu_cxx)\d\w*?(__cxx11|B5cxx11)")


def python() -> dict[str, object]:
    """This interpreter, and the C library that it runs on."""
    threading = "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
    has_glibc = "CS_GNU_LIBC_VERSION" in os.confstr_names
    return {
        "abi": f"cp{sys.version_info.major}{sys.version_info.minor}{threading}",
        "executable": os.path.realpath(sys.executable),
        "glibc": (os.confstr("CS_GNU_LIBC_VERSION") or "").partition(" ")[2] if has_glibc else "",
        "include": sysconfig.get_path("include"),
    }


def first_python(*abis: str) -> dict[str, object]:
    """This interpreter if it has one of the ABI tags, or else the first on PATH that has."""
    names = ["python3", *(f"python3.{abi[3:]}" for abi in abis)]
    others = (Path(folder, name) for folder in os.get_exec_path() for name in names)
    for path in [Path(sys.executable), *filter(Path.is_file, others)]:
        # A version manager's shim is on PATH even if it can start nothing.
        result = subprocess.run([path, "-SBm", "repo.probe", "python"], capture_output=True)
        if not result.returncode and (facts := json.loads(result.stdout))["abi"] in abis:
            return {"abi": facts["abi"], "path": facts["executable"]}
    return {}


def project(pyproject: str, version_file: str = "") -> dict[str, object]:
    table = read_toml(Path(pyproject)).get("project", {})
    version = table.get("version")
    if version_file:
        if version is not None:
            raise HostError(f"{pyproject} has a version, and `version_file` is set. Keep one")
        version = string_constants(Path(version_file).read_bytes(), version_file).get("__version__")
        if not version:
            raise HostError(f'{version_file} needs a line `__version__ = "..."`')
    if not isinstance(version, str):
        raise HostError(
            f'{pyproject} needs `version = "..."` in its [project] table. For a dynamic one, set '
            "`version_file` of version.declare to the Python file that has `__version__`"
        )
    return {"name": str(table.get("name", "")), "version": version}


def cxx11_abi(library: str) -> dict[str, object]:
    """Whether a library was built with _GLIBCXX_USE_CXX11_ABI=1.

    Recent torch releases record the flag nowhere, but it shows in the mangled name of each of a
    library's own functions that takes or returns a std::string.
    """
    with Path(library).open("rb") as file:
        if file.read(4) != b"\x7fELF":
            raise HostError(f"{library} is not an ELF library")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return {"enabled": bool(_NEW_ABI_NAME.search(content))}


def torch(site_packages: str) -> dict[str, object]:
    return {"build": torch_build(Path(site_packages, "torch/version.py").read_text("utf-8-sig"))}


def tree(*folders: str) -> dict[str, object]:
    """A digest of the names and contents of all files below the folders."""
    paths = {path for folder in folders for path in Path(folder).rglob("*") if path.is_file()}
    listing = json.dumps(sorted((str(path), sha256(path)) for path in paths))
    return {"sha256": hashlib.sha256(listing.encode()).hexdigest()}


def main() -> None:
    probes: list[Callable[..., object]] = [python, first_python, project, cxx11_abi, torch, tree]
    print(json.dumps({p.__name__: p for p in probes}[sys.argv[1]](*sys.argv[2:])))


if __name__ == "__main__":
    run_main(main)
