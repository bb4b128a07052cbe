"""Fuzzes one reader: fuzz zip|elf|gpu [libFuzzer's options]."""

import os
import sys
import tempfile
import zipfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["mlwheel", "zipfile"]):
    from tests.fuzz import readers

from tests.support import binaries, gpu_code, wheels


def zip_samples(folder):
    wheel = wheels.make_wheel(
        folder, "demo", "1.0", {"p/é.py": "text" * 9}, metadata="Requires-Dist: a\n"
    )
    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(folder / "stored", "w") as new:
        for name in old.namelist():
            with new.open(name, "w", force_zip64=True) as member:
                member.write(old.read(name))


def elf_samples(folder):
    source = '#include <dlfcn.h>\nvoid PyInit_a(void) { dlopen("libcudnn.so.9", 1); }'
    small = ["-s", "-Wl,-z,noseparate-code,-z,norelro", "-Wl,-rpath,/build/_solib_k8/x", "-lm"]
    for linker in ("bfd", "gold"):
        binaries.library(
            folder / f"lib{linker}.so", source, f"-fuse-ld={linker}", *small[:1], *small[2:]
        )
    binaries.library(folder / "libsmall.so", source, *small, "-Wl,--default-symver")
    binaries.compile_c(folder / "program", "int main() {}", *small)
    content = bytearray((folder / "libsmall.so").read_bytes())
    content[0x28:0x30], content[0x3C:0x40] = bytes(8), bytes(4)
    (folder / "without_sections").write_bytes(content)


def gpu_samples(folder):
    (folder / "cuda").write_bytes(gpu_code.fatbin((2, 90, 0), (1, 120, 0)) * 2)
    (folder / "hip").write_bytes(gpu_code.bundle(b"gfx90a:xnack-", b"gfx942"))
    (folder / "compressed").write_bytes(gpu_code.compressed(gpu_code.bundle(b"gfx1100")))


if __name__ == "__main__":
    if sys.argv[1:2] not in (["zip"], ["elf"], ["gpu"]):
        sys.exit(__doc__)
    # libFuzzer writes each crashing input into the current folder.
    os.chdir(os.environ.get("BUILD_WORKING_DIRECTORY", "."))
    corpus = Path(tempfile.mkdtemp(prefix="corpus-"))
    globals()[f"{sys.argv[1]}_samples"](corpus)
    options = ["-max_total_time=180", "-timeout=10", "-rss_limit_mb=1024", *sys.argv[2:]]
    atheris.Setup([sys.argv[0], str(corpus), *options], getattr(readers, f"read_{sys.argv[1]}"))
    atheris.Fuzz()
