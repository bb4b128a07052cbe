"""Makes native files with the host's compiler, and asks readelf about them."""

import re
import sys
from types import SimpleNamespace

from tests.support.process import run


def compile_c(output, source, *flags, compiler="gcc", language="c"):
    output.parent.mkdir(parents=True, exist_ok=True)
    command = [compiler, "-x", language, "-", "-x", "none", "-o", output, "-Wl,--no-as-needed"]
    run(*command, *flags, input=source)
    return output


def library(output, source="int answer(void) { return 42; }", *flags, soname=True, **options):
    names = [f"-Wl,-soname,{output.name if soname is True else soname}"] if soname else []
    return compile_c(output, source, "-shared", "-fPIC", *names, *flags, **options)


def dynamic(path):
    text = run("readelf", "--wide", "--dynamic", path).stdout

    def values(tag):
        return re.findall(rf"\({tag}\)\s+[^[]*\[(.*)\]", text)

    def search_path(tag):
        return [entry for value in values(tag) for entry in value.split(":")]

    return SimpleNamespace(
        needed=values("NEEDED"),
        soname=next(iter(values("SONAME")), None),
        rpath=search_path("RPATH"),
        runpath=search_path("RUNPATH"),
    )


def exports(path):
    rows = map(str.split, run("readelf", "--wide", "--dyn-syms", path).stdout.splitlines())
    symbols = (row for row in rows if len(row) >= 8 and row[0][:-1].isdigit())
    return {row[7] for row in symbols if row[4] != "LOCAL" and row[6] != "UND"}


def load(path, function="answer", *, check=True):
    """Opens a library with no variables set, and prints what a function of it returns."""
    code = f"import ctypes; print(ctypes.CDLL({str(path)!r}).{function}())"
    return run(sys.executable, "-I", "-c", code, env={}, check=check).stdout.strip()


def sections(path):
    return re.findall(r"\] (\.\S+)", run("readelf", "--wide", "--section-headers", path).stdout)


def elf_files(folder):
    def is_elf(path):
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    return [path for path in sorted(folder.rglob("*")) if path.is_file() and is_elf(path)]


def build_paths(path):
    """The traces of Bazel's output tree anywhere in the file."""
    return re.findall(rb"_solib_\w+|\.runfiles|bazel-out|ST-[0-9a-f]{12}", path.read_bytes())
