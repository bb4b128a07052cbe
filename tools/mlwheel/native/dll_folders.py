"""The code by which a package leads Windows to its DLLs: that which a repair adds, and its own."""

import ast
import codecs
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from mlwheel.errors import InputError
from mlwheel.native import search_path
from mlwheel.wheel import Wheel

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
_ADDED = re.compile(
    rb"# Added by mlwheel.{0,200}?for way in \[([^\n]*)\]:.{0,999}?del _find_dlls", re.DOTALL
)
_OPENING = (b"add_dll_directory", b"AddDllDirectory", b"DLL(", b"LoadLibrary")


@dataclass(frozen=True)
class DllCode:
    added: frozenset[str]
    """The paths that a repair's code has, relative to site-packages."""
    own: bytes
    """In lower case, the rest of the files that open DLLs or add folders."""

    @classmethod
    def of(cls, wheel: Wheel, members: Iterable[str]) -> "DllCode":
        added, own = set(), []
        for name in (name for name in members if name.endswith((".py", ".pth"))):
            text = wheel.files[name].read()
            for way in re.findall(rb"'([^']*)'", b"".join(_ADDED.findall(text))):
                path = posixpath.join(
                    search_path.folder_of(name), way.decode("unicode_escape", "replace")
                )
                added.add(posixpath.normpath(path))
            text = _ADDED.sub(b"", text)
            own += [text] if any(call in text for call in _OPENING) else []
        return cls(frozenset(added), b"\n".join(own).lower())

    @property
    def adds_folders(self) -> bool:
        return b"add_dll_directory" in self.own or b"adddlldirectory" in self.own

    def has(self, path: str) -> bool:
        """For the package's own code this is a guess, by the path's last step."""
        return path in self.added or (self.adds_folders and self.names(posixpath.basename(path)))

    def names(self, word: str) -> bool:
        """As a string, or as the last step of a path in one."""
        text = re.escape(word.lower().encode(errors="replace"))
        return bool(re.search(rb"""["'/\\]%s["']""" % text, self.own))


def with_code(name: str, old: bytes, paths: Iterable[str]) -> bytes:
    """An __init__.py, with the code after its docstring and __future__ imports."""
    origin = search_path.folder_of(name)
    ways = [search_path.entry_for(path, origin).replace("$ORIGIN", ".", 1) for path in paths]
    try:
        module = ast.parse(old)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{name} must get code, and this Python cannot read it: {error}") from None
    rest = module.body[ast.get_docstring(module) is not None :]
    rest = [node for node in rest if getattr(node, "module", "") != "__future__"]
    mark = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
    lines = old.removeprefix(mark).splitlines(keepends=True)
    at = len(lines)
    if rest:
        if rest[0].col_offset:
            raise InputError(
                f"{name} must get code before the ; in line {rest[0].lineno}. Split it"
            )
        at = min(node.lineno for node in [rest[0], *getattr(rest[0], "decorator_list", [])]) - 1
    code = f"\n{_CODE.format(ways=ascii(ways))}\n".encode()
    added = code.replace(b"\n", b"\r\n") if b"\r\n" in old else code
    return mark + b"".join([*lines[:at], added, *lines[at:]])
