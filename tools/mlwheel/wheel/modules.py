"""The modules that a wheel's Python files import."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from mlwheel.wheel.files import WheelFile
from mlwheel.wheel.syntax import last_name, parsed, python_files

_MODULE_SUFFIXES = (".py", ".pyc", ".pyd", ".so")
_STATEMENT = re.compile(
    r"(?:^|[;:])[ \t]*(?:from[ \t]+(\w[\w.]*)[ \t]+)?import[ \t]+(?=(\([^)]*\)|[^\n#;]*))",
    re.MULTILINE,
)
_IMPORTED = re.compile(r"(?:^|[,(])(?:\s|#.*)*([\w.]+)")
_BY_NAME = re.compile(r"""import_module\(\s*["'](\w[\w.]*)""")


class ImportedModule(NamedTuple):
    file: str
    module: str
    """`a.b` for `from a import b`, where b may also be a plain attribute."""
    is_certain: bool
    """Whether importing the file always runs it."""


def imports_in(
    files: Iterable[WheelFile], matters: Callable[[str], bool]
) -> Iterator[ImportedModule]:
    """Those that matter. Parsing is slow, so a search first finds the files that may have one."""
    for file in python_files(files):
        source = file.read()
        if candidates := list(filter(matters, _candidates(source.decode("utf-8-sig", "replace")))):
            if tree := parsed(source):
                yield from (one for one in _in_tree(file.name, tree) if matters(one.module))
            else:
                yield from (ImportedModule(file.name, module, False) for module in candidates)


def _candidates(text: str) -> Iterator[str]:
    for package, names in _STATEMENT.findall(text.replace("\\\n", " ")):
        yield from (f"{package}.{name}".strip(".") for name in _IMPORTED.findall(names) or [""])
    yield from _BY_NAME.findall(text)


def _in_tree(file: str, tree: ast.Module) -> Iterator[ImportedModule]:
    at_top = set(tree.body)
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (ImportedModule(file, one.name, node in at_top) for one in names)
            case ast.ImportFrom(str(package), names, 0):
                modules = (f"{package}.{one.name}".removesuffix(".*") for one in names)
                yield from (ImportedModule(file, module, node in at_top) for module in modules)
            case ast.Call(function, [ast.Constant(str(module)), *_]):
                if last_name(function) == "import_module":
                    yield ImportedModule(file, module, False)


def names_in(folder: str, members: Iterable[str]) -> set[str]:
    """What Python can import from a folder of the wheel, which is "" or ends in a slash."""
    inner = (name[len(folder) :] for name in members if name.startswith(folder))
    return {re.split(r"[./]", name)[0] for name in inner if name.endswith(_MODULE_SUFFIXES)}
