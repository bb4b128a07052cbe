"""How a wheel's Python code opens libraries, from the calls in its syntax trees."""

import ast
import itertools
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from mlwheel.base.globs import matches
from mlwheel.systems import search_path
from mlwheel.wheel import WheelFile
from mlwheel.wheel.syntax import SITE, UNKNOWN, Scope, last_name, parsed, python_files

# Each function, and which of its arguments is the path.
_OPENING = dict.fromkeys(["CDLL", "LoadLibrary", "LoadLibraryExW", "LoadLibraryW", "OleDLL"], 0)
_OPENING |= dict.fromkeys(["PyDLL", "WinDLL", "dlopen", "load_library"], 0)
_IMPORTING = dict.fromkeys(["ExtensionFileLoader", "load_dynamic", "spec_from_file_location"], 1)
_ADDING = dict.fromkeys(["AddDllDirectory", "add_dll_directory"], 0)
_FOR_IMPORTS = "setdlopenflags"
_FLAG_KEYWORDS = ("flags", "mode", "use_errno", "winmode")
_CALLS = _OPENING | _IMPORTING | _ADDING | {_FOR_IMPORTS: 0}
# Each of those has one of these, and a search for each takes time.
_CALL_WORDS = ("DLL", "LoadLibrary", "dlopen", "load_library", *_IMPORTING, *_ADDING)


@dataclass(frozen=True)
class _Call:
    file: str
    function: str
    paths: frozenset[str]
    """Globs."""
    flags: frozenset[str]
    strings: frozenset[str]
    """All of its file's, from which the unknown part of a path may come."""

    def may_open(self, name: str) -> bool:
        """By its name alone, whatever the version."""
        globs = [posixpath.basename(path).lower() for path in self.paths]
        name = posixpath.basename(name).lower()
        return matches(name, globs) or _stem(name) in map(_stem, globs)

    def names(self, name: str) -> bool:
        own, *stems = (
            _stem(posixpath.basename(text)).removeprefix("lib")
            for text in [name, *self.paths, *self.strings]
        )
        return self.may_open(name) and own in stems


class PythonCode:
    def __init__(
        self, files: Collection[WheelFile] = (), counts: Callable[[ast.stmt], bool] = bool
    ) -> None:
        """Each file is read up to the first statement that does not count."""
        self._all_files, self._counts = files, counts

    def may_open(self, name: str) -> bool:
        """Whether a path that the code opens as a library could be this one."""
        return any(call.may_open(name) for call in self._to(_OPENING))

    def opens(self, name: str) -> bool:
        """The same, and that file has a string that names it, as "cublas" does."""
        return any(call.names(name) for call in self._to(_OPENING))

    def has_path_to(self, name: str) -> bool:
        """Whether an expression joins a folder and this file's name, as for another program."""
        ending = posixpath.basename(name)
        return any(
            path.endswith(f"/{ending}")
            for _, scopes in self._having([ending])
            for scope in scopes
            for node in scope.nodes
            if isinstance(node, ast.BinOp | ast.Call)
            for path in scope.values(node)
        )

    def imports_by_path(self, name: str, modules: Iterable[str]) -> bool:
        """Whether a loader names the file, or may pick it among the builds of such a module."""
        is_a_build = posixpath.basename(name).startswith(tuple(f"{one}_" for one in modules))
        calls = self._to(_IMPORTING)
        return any(call.names(name) or (is_a_build and call.may_open(name)) for call in calls)

    def may_open_lazily(self, name: str) -> bool:
        calls = self._to([*_OPENING, _FOR_IMPORTS])
        return any("RTLD_LAZY" in call.flags and call.may_open(name) for call in calls)

    def may_share_symbols(self, owners: Collection[str], is_known: Callable[[str], bool]) -> bool:
        """Whether RTLD_GLOBAL may go to one of the `owners`, or to a library that is not known."""
        for call in self._to([*_OPENING, _FOR_IMPORTS]):
            unknown = (n for n in map(posixpath.basename, call.paths) if not is_known(n))
            if "RTLD_GLOBAL" in call.flags and (any(unknown) or any(map(call.may_open, owners))):
                return True
        return False

    def may_add_folder(self, folder: str) -> bool:
        """Whether it may give Windows this folder, which is relative to site-packages."""
        return matches(posixpath.normpath(f"{SITE}/{folder}").lower(), self._dll_paths)

    @cached_property
    def dll_folders(self) -> tuple[str, ...]:
        """Those that it surely does, in lower case."""
        paths = (path for path in self._dll_paths if path.startswith(SITE) and UNKNOWN not in path)
        return tuple(posixpath.relpath(path, SITE) for path in sorted(paths))

    @cached_property
    def _dll_paths(self) -> set[str]:
        # Python imports a compiled module in place of the .py file beside it.
        names = (file.name for file in self._all_files if file.name.endswith(".pyd"))
        compiled = {re.sub(r"\.[^/]*$", ".py", name) for name in names}
        calls = (call for call in self._to(_ADDING) if call.file not in compiled)
        return {path.lower() for call in calls for path in call.paths}

    def _to(self, functions: Collection[str]) -> list[_Call]:
        return [call for call in self._calls if call.function in functions]

    @cached_property
    def _calls(self) -> list[_Call]:
        return [call for found in self._having(_CALL_WORDS) for call in _calls_in(*found)]

    def _having(self, words: Iterable[str]) -> Iterator[tuple[str, list[Scope]]]:
        """Parsing is slow, and a file without the words cannot have the call or the path."""
        encoded = [word.encode(errors="replace") for word in words]
        for file in python_files(self._all_files):
            source = file.read()
            if any(word in source for word in encoded) and (
                tree := parsed(source, or_its_start=True)
            ):
                tree.body = list(itertools.takewhile(self._counts, tree.body))
                path = search_path.installed_path(file.name) or UNKNOWN
                yield file.name, Scope(tree, path).with_inner()


def _calls_in(file: str, scopes: list[Scope]) -> Iterator[_Call]:
    strings = frozenset(_strings(scopes))
    aliases = (node for scope in scopes for node in scope.nodes if isinstance(node, ast.alias))
    originals = {alias.asname: alias.name for alias in aliases}

    def name_of(node: ast.AST) -> str:
        match node:
            case ast.Call(ast.Name("getattr"), [_, ast.Constant(str(name)), *_]):
                return name
        return originals.get(last_name(node), last_name(node))

    for scope in scopes:
        for call in (node for node in scope.nodes if isinstance(node, ast.Call)):
            function = name_of(call.func)
            keywords = sorted(call.keywords, key=lambda keyword: keyword.arg in _FLAG_KEYWORDS)
            arguments = [*call.args, *(keyword.value for keyword in keywords)]
            if function in _CALLS and arguments[_CALLS[function] :]:
                is_for_all = function == _FOR_IMPORTS
                paths = {UNKNOWN} if is_for_all else scope.values(arguments.pop(_CALLS[function]))
                flags = {name_of(node) for one in arguments for node in scope.sources(one)}
                yield _Call(file, function, frozenset(paths), frozenset(flags), strings)


def _strings(scopes: list[Scope]) -> set[str]:
    nodes = [node for scope in scopes for node in scope.nodes]
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (
        node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings
    )
    return {node.value for node in constants if isinstance(node.value, str)}


def _stem(name: str) -> str:
    return name.lower().partition(".")[0]
