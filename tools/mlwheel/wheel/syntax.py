"""The syntax trees of a wheel's Python files, and the paths that expressions may stand for."""

import ast
import itertools
import posixpath
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import AnyStr

from mlwheel.wheel.files import WheelFile

# In a value, what only running the code would tell.
UNKNOWN = "*"
# Where values take site-packages to be.
SITE = "/prefix/lib/python/site-packages"
# A tree takes hundreds of times its source's memory. A larger file is data, and proves nothing.
_LARGEST = 1 << 20
_MOST_VALUES = 64
_MOST_STEPS = 2000
# These give their argument back, or join several.
_JOINING = (
    *("Path", "PurePath", "abspath", "absolute", "fspath", "glob", "join", "joinpath", "list"),
    *("normpath", "realpath", "resolve", "sorted", "str", "tuple"),
)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def python_files(files: Iterable[WheelFile]) -> list[WheelFile]:
    return [file for file in files if file.name.endswith(".py") and file.member.size <= _LARGEST]


def parsed(source: AnyStr, *, or_its_start: bool = False) -> ast.Module | None:
    """None if it is no Python, or a newer one than this. Its start ends before such a statement."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError as error:
        lines = source.splitlines(keepends=True)[: error.lineno or 0] if or_its_start else []
        starts = [number for number, line in enumerate(lines) if line[:1].strip()]
        return parsed(source[:0].join(lines[: starts[-1]])) if starts else None
    except (ValueError, RecursionError, MemoryError):
        return None


def last_name(node: ast.AST) -> str:
    """CDLL for `ctypes.CDLL`, as for `CDLL`."""
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


class Scope:
    """A module or a function. A name stands for all that is assigned to it, in any branch."""

    def __init__(self, node: ast.AST, path: str, outer: "Scope | None" = None) -> None:
        self._path, self._outer = path, outer
        self.nodes = list(ast.iter_child_nodes(node))
        for inner in self.nodes:
            self.nodes += () if isinstance(inner, _FUNCTIONS) else ast.iter_child_nodes(inner)

    def with_inner(self) -> list["Scope"]:
        scopes = [self]
        for scope in scopes:
            scopes += (
                Scope(n, self._path, scope) for n in scope.nodes if isinstance(n, _FUNCTIONS)
            )
        return scopes

    def sources(self, node: ast.AST) -> list[ast.AST]:
        """The nodes of an expression, and of what is assigned to its names, short of a `~`."""
        nodes, names = [node], set()
        for inner in nodes:
            is_cleared = isinstance(getattr(inner, "op", None), ast.Invert)
            nodes += () if is_cleared else ast.iter_child_nodes(inner)
            if isinstance(inner, ast.Name) and inner.id not in names:
                names.add(inner.id)
                nodes += filter(None, self._assigned_to(inner.id))
        return nodes

    def values(self, node: ast.AST) -> set[str]:
        """The strings or paths that it may give, or that it may hold if it is a list."""
        try:
            return set(map(posixpath.normpath, self._values(node, (), iter(range(_MOST_STEPS)))))
        except RecursionError:
            return {UNKNOWN}

    def _values(
        self, node: ast.AST | None, within: tuple[str, ...], steps: Iterator[int]
    ) -> set[str]:
        def of(inner: ast.AST | None) -> set[str]:
            return self._values(inner, within, steps)

        def joined(separator: str, parts: Iterable[ast.AST]) -> set[str]:
            rows = itertools.islice(itertools.product(*map(sorted, map(of, parts))), _MOST_VALUES)
            return set(map(separator.join, rows))

        match node if next(steps, None) is not None else None:
            case ast.Constant(str(text)):
                return {text.replace("\\", "/")}
            case ast.Constant(None):
                return set()
            case ast.Name("__file__"):
                return {f"{SITE}/{self._path}"}
            case ast.Name("__path__"):
                return {posixpath.dirname(f"{SITE}/{self._path}")}
            case ast.Name(name) if name not in within:
                assigned = self._assigned_to(name) or [None]
                return set().union(*(self._values(one, (*within, name), steps) for one in assigned))
            case ast.List(items) | ast.Tuple(items) | ast.BoolOp(_, items):
                return set().union(*map(of, items))
            case ast.IfExp(_, one, other):
                return of(one) | of(other)
            case ast.JoinedStr(parts):
                return joined("", parts)
            case ast.BinOp(left, ast.Add() | ast.Div() as operator, right):
                return joined("/" if isinstance(operator, ast.Div) else "", [left, right])
            case ast.Attribute(_, "pardir" | "sep" as name):
                return {".." if name == "pardir" else "/"}
            case ast.Attribute(inner, "parent"):
                return {f"{path}/.." if UNKNOWN not in path else UNKNOWN for path in of(inner)}
            case ast.Subscript(ast.Attribute(inner, "parents"), ast.Constant(int(depth))):
                return {f"{path}{'/..' * (min(depth, 99) + 1)}" for path in of(inner)}
            case ast.FormattedValue(inner) | ast.Subscript(ast.Name("__path__") as inner):
                return of(inner)
            case ast.Call(function, [inner]) if last_name(function) == "dirname":
                return of(ast.Attribute(inner, "parent"))
            case ast.Call(function, [inner]) if last_name(function) == "find_library":
                return {f"lib{name}.so" for name in of(inner)}
            case ast.Call(function, arguments) if last_name(function) in _JOINING:
                owner = getattr(function, "value", None)
                is_method = owner and last_name(owner) not in ("glob", "os", "path", "pathlib")
                return joined("/", [owner, *arguments] if owner and is_method else arguments)
        return {UNKNOWN}

    def _assigned_to(self, name: str) -> list[ast.AST | None]:
        """None stands for a parameter, and for whatever else has no expression of its own."""
        if name in self._assignments or not self._outer:
            return self._assignments.get(name, [])
        return self._outer._assigned_to(name)

    @cached_property
    def _assignments(self) -> dict[str, list[ast.AST | None]]:
        values: dict[ast.AST, ast.AST | None] = {}
        found: dict[str, list[ast.AST | None]] = {}
        for node in self.nodes:
            match node:
                case ast.Assign(targets, value):
                    values |= dict.fromkeys(targets, value)
                case ast.AnnAssign() | ast.NamedExpr():
                    values[node.target] = node.value
                case ast.For() | ast.comprehension():
                    values[node.target] = node.iter
                case ast.AugAssign(target, ast.BitOr(), value):
                    values[target] = value
                case ast.arguments(first, second, _, last, last_defaults, _, defaults):
                    pairs = [*zip([*first, *second][::-1], defaults[::-1], strict=False)]
                    for parameter, default in [*pairs, *zip(last, last_defaults, strict=True)]:
                        found.setdefault(parameter.arg, []).append(default)
                case ast.Name(name, ast.Store()) | ast.arg(name):
                    found.setdefault(name, []).append(values.get(node))
        return found
