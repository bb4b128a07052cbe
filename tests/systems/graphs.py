"""Links one small graph of libraries for each system, and has that system's loader judge it.

A library is named for its function, which returns its own number plus those of the libraries
that it needs. The extension `demo._core` has the sum as `value`.
"""

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from tests.audit.auditing import TAG
from tests.support import binaries
from tests.support.process import run
from tests.systems.making import MACOS, WINDOWS, Tree, load_commands, module, tool

CORE = "demo/_core"
_IMPORT = "-c", "import demo._core; print(demo._core.value)"


class Library(NamedTuple):
    number: int = 0
    needs: str = ""
    searches: str = ""
    """Folders, relative to its own."""
    function: str = ""
    """If it is not named for that."""
    source: str = ""


class _Linker:
    def __init__(self, folder):
        self.tree = Tree(folder)
        self.tree.write("demo/__init__.py")
        self.names = {"omp": self.openmp}

    def name(self, function):
        return self.names.get(function, self.pattern.format(function))

    def link(self, graph):
        """`graph` maps paths without a prefix or a suffix to libraries."""
        for path, library in graph.items():
            name, needs = Path(path).name, library.needs.split()
            function = "total" if path == CORE else library.function or name
            calls = "".join(f" + {need}(depth + 1)" for need in needs)
            source = library.source + "".join(f"int {need}(int);" for need in needs)
            # Libraries may need each other.
            body = f"(int depth) {{ return depth > 3 ? 0 : {library.number}{calls}; }}"
            if path == CORE:
                source += f"static int start{body} int total(void) {{ return start(0); }}"
                source += module(function="total")
            else:
                source += f"API int {function}{body}"
            file = (
                CORE + self.suffix if path == CORE else str(Path(path).with_name(self.name(name)))
            )
            self._link(file, source, needs, library)
        return self.tree

    def _stub(self, name):
        return f"../stubs/{self.name(name)}", f"API int {name}(int depth) {{ return 0; }}"


class Linux(_Linker):
    tag, suffix, pattern, openmp = TAG, ".so", "lib{}.so", "libgomp.so.1"

    def _link(self, file, source, needs, library):
        stubs = [self._library(*self._stub(need)) for need in needs]
        paths = [f"-Wl,-rpath,$ORIGIN/{folder}" for folder in library.searches.split()]
        self._library(file, source, *stubs, "-Wl,--disable-new-dtags", *paths)

    def _library(self, file, source, *flags):
        return binaries.library(self.tree.path(file), source, "-DAPI=", *flags)

    def load(self, site, wine):
        result = run(sys.executable, "-B", *_IMPORT, cwd=site, env={}, check=False)
        return None if result.returncode else int(result.stdout)


class Windows(_Linker):
    tag, suffix, pattern, openmp = WINDOWS, ".pyd", "{}.dll", "libiomp5md.dll"

    def _link(self, file, source, needs, library):
        imports = {self.name(need): need for need in needs}
        if used := sorted(set(re.findall(r"\b(Py[A-Z]\w*_\w+)\(", source)) - {"PyInit__core"}):
            imports["python3.dll"] = used
        self.tree.dll(file, source, imports)
        with self.tree.path("demo/__init__.py").open("a") as code:
            for folder in library.searches.split():
                way = os.path.relpath(Path(file).parent / folder, "demo")
                code.write(
                    f"import os; os.add_dll_directory(os.path.abspath(__file__ + '/../{way}'))\n"
                )

    def load(self, site, wine):
        result = wine.python(*_IMPORT, site=site, check=False)
        return None if result.returncode else int(result.stdout)


class MacOS(_Linker):
    tag, suffix, pattern, openmp = MACOS, ".so", "lib{}.dylib", "libomp.dylib"

    def _link(self, file, source, needs, library):
        stubs = [self.tree.dylib(*self._stub(need)) for need in needs]
        paths = [
            f for folder in library.searches.split() for f in ("-rpath", f"@loader_path/{folder}")
        ]
        self.tree.dylib(file, f"{source} API int number_{library.number};", *stubs, *paths)

    def load(self, site, wine):
        """Nothing here runs Mach-O code, so this does dyld's part on what LLVM reads."""
        return self._value(site / f"{CORE}.so", [], 0)

    def _value(self, path, inherited, depth):
        def expanded(text):
            return Path(text.replace("@loader_path", str(path.parent)))

        commands, symbols = load_commands(path), tool("llvm-nm", "-m", path)
        folders = [*map(expanded, commands["LC_RPATH"]), *inherited]
        total = int(re.search(r"_number_(\d+)", symbols)[1])
        for need in commands["LC_LOAD_DYLIB"] if depth <= 3 else ():
            rest = need.removeprefix("@rpath/")
            places = [expanded(need)] if rest == need else [folder / rest for folder in folders]
            if not (found := next(filter(Path.is_file, places), None)):
                return None
            wanted = re.findall(rf"(\S+) \(from {re.escape(Path(need).stem)}\)", symbols)
            exports = tool("llvm-objdump", "--macho", "--exports-trie", found).split()
            below = self._value(found, folders, depth + 1)
            if below is None or not (wanted and set(wanted) <= set(exports)):
                return None
            total += below
        return total if depth <= 3 else 0
