"""The ELF editor on copies of this machine's own libraries."""

import shutil
import sysconfig
from pathlib import Path

from tests.elf.editing import LONG, edit
from tests.support import binaries
from tests.support.process import run

MOST = 400
LARGEST = 20 << 20
OPENER = """
    #include <dlfcn.h>
    #include <unistd.h>
    int main(int count, char **arguments) { _exit(!dlopen(arguments[1], RTLD_NOW)); }
"""
# A second copy of the C library or the loader cannot be opened, edited or not.
RUNTIME = ("ld-", "libc.so", "libc-")


def libraries():
    folders = [Path("/usr/lib", sysconfig.get_config_var("MULTIARCH")), Path("/usr/lib64")]
    paths = {path.resolve() for folder in folders for path in folder.rglob("lib*.so*")}
    for path in sorted(paths, key=lambda path: (len(path.parts), path)):
        if path.is_file() and path.stat().st_size < LARGEST and not path.name.startswith(RUNTIME):
            yield path


def test_each_loads_after_growing_and_after_strip(tmp_path):
    opener = binaries.compile_c(tmp_path / "opener", OPENER, "-ldl")
    extra = [binaries.library(tmp_path / f"lib/libextra{n}.so", "").name for n in range(8)]
    copy = tmp_path / "copy.so"

    def loads():
        return run(opener, copy, env={}, check=False, timeout=60).returncode == 0

    def symbols():
        return run("nm", "--dynamic", "--format=just-symbols", copy).stdout

    edited = 0
    for path in libraries():
        shutil.copyfile(path, copy)
        if not loads():
            continue
        before, found = symbols(), binaries.dynamic(copy)
        runpath = (*found.rpath, *found.runpath, LONG, "$ORIGIN/lib")
        edit(copy, rpath=(), runpath=runpath, soname="libcopy.so.1", add_needed=tuple(extra))
        assert loads(), path
        edit(copy, runpath=(*runpath[:-2], "$ORIGIN/lib"), remove_needed=tuple(extra[1:]))
        assert loads(), path
        assert not run("strip", copy).stderr, path
        assert loads(), path
        assert symbols() == before, path
        edited += 1
        if edited == MOST:
            break
    print(f"edited {edited} libraries")
    assert edited >= 200
