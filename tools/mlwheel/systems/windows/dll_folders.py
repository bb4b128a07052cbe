"""The code that a repair adds to a package, to lead Windows to its DLLs."""

import ast
import codecs
import sys
import tokenize
from collections.abc import Sequence

from mlwheel.base.errors import InputError, refusing
from mlwheel.systems import search_path
from mlwheel.systems.python_code import PythonCode
from mlwheel.wheel import WheelFile

# A delay-loaded DLL is searched for without the added folders, so it is loaded at once.
_CODE = """\
# Added by mlwheel, so that Windows finds this package's DLLs.
def _find_dlls():
    import os

    for way in {ways}:
        path = os.path.abspath(os.path.join(os.path.dirname(__file__), way))
        if os.name == "nt" and os.path.isdir(path):
            os.add_dll_directory(path)
        elif os.name == "nt" and os.path.isfile(path):
            __import__("ctypes").WinDLL(path)


_find_dlls()
del _find_dlls
"""


def with_hook(file: WheelFile, paths: Sequence[str]) -> bytes | None:
    """The code goes after the docstring and the __future__ imports."""
    name, origin = file.name, search_path.folder_of(file.name)
    own = PythonCode([file], _loads_no_extension)
    paths = [
        path
        for path in paths
        if not (
            own.opens(path) if path.lower().endswith(".dll") else path.lower() in own.dll_folders
        )
    ]
    if not paths:
        return None
    old = file.read_text_file()
    ways = [search_path.entry_for(path, origin).replace("$ORIGIN", ".", 1) for path in paths]
    mark = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
    lines = old.removeprefix(mark).splitlines(keepends=True)
    reason = f"{name} must get code, and this Python cannot read it: {{error}}"
    with refusing(reason, SyntaxError, ValueError, tokenize.TokenError):
        at = _lines_that_come_first(name, lines)
    code = f"\n{_CODE.format(ways=ascii(ways))}\n".encode()
    added = code.replace(b"\n", b"\r\n") if b"\r\n" in old else code
    return mark + b"".join([*lines[:at], added, *lines[at:]])


def _loads_no_extension(statement: ast.stmt) -> bool:
    """A folder that is added after the package's first own import may come too late."""
    names = [one.name for one in statement.names] if isinstance(statement, ast.Import) else []
    if isinstance(statement, ast.ImportFrom):
        names = ["." * statement.level + (statement.module or "")]
    return all(name.partition(".")[0] in sys.stdlib_module_names for name in names)


def _lines_that_come_first(name: str, lines: list[bytes]) -> int:
    """Only the file's start is read, so the rest may be large, or for a newer Python."""
    ended = (line.rstrip(b"\r\n") + b"\n" for line in lines)
    statement: list[tokenize.TokenInfo] = []
    for token in tokenize.tokenize(lambda: next(ended, b"")):
        if token.type == tokenize.NEWLINE or token.string == ";":
            statement = []
        elif token.type not in (tokenize.COMMENT, tokenize.ENCODING, tokenize.NL):
            statement.append(token)
            is_text = all(one.type == tokenize.STRING or one.string in "()" for one in statement)
            start = [one.string for one in statement[:2]]
            if not (is_text or start == ["from", "__future__"][: len(start)]):
                line, column = statement[0].start
                if column:
                    raise InputError(f"{name} must get code before the ; in line {line}. Split it")
                return line - 1
    return len(lines)
