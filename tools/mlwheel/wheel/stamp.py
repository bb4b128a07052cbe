"""Writes the wheel's version into files such as version.py."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass

from mlwheel.base.errors import InputError, refusing
from mlwheel.base.globs import matches
from mlwheel.wheel.files import Packer, WheelFile
from mlwheel.wheel.identity import is_dist_info


@dataclass(frozen=True)
class Stamp:
    files: tuple[str, ...] = ()
    """Globs for paths in the wheel."""
    patterns: tuple[tuple[str, str], ...] = ()
    """Regular expressions with plain text, in which `{version}` stands for the version."""

    def __post_init__(self) -> None:
        if bool(self.files) != bool(self.patterns):
            raise InputError("stamping needs both files and patterns")
        for pattern, _ in self.patterns:
            reason = f"stamp pattern {pattern!r} is not valid: {{error}}"
            with refusing(reason, re.error, OverflowError):
                matches_anything = re.fullmatch(pattern, "")
            if matches_anything:
                raise InputError(f"stamp pattern {pattern!r} matches empty text")

    def applied_to(
        self, files: Iterable[WheelFile], version: str, packer: Packer
    ) -> list[WheelFile]:
        """All the files. A glob, a pattern or a selected file without a match is an error."""
        if not self.files:
            return list(files)
        by_name = {file.name: file for file in files}
        selected = [name for name in by_name if matches(name, self.files)]
        for glob in self.files:
            if not any(matches(name, [glob]) for name in selected):
                raise InputError(f"no file to stamp has a path that matches {glob!r}")

        unused = list(dict(self.patterns))
        for name in selected:
            old = by_name[name].read_text_file()
            _check_stampable(name, old)
            new, used = self._stamped(old, version)
            if not used:
                patterns = _listed(dict(self.patterns))
                raise InputError(f"{name}: no stamp pattern matches it: {patterns}")
            unused = [pattern for pattern in unused if pattern not in used]
            if new != old:
                by_name[name] = packer.pack(name, [new], executable=by_name[name].member.executable)
        if unused:
            raise InputError(f"{', '.join(selected)}: nothing matches the stamp {_listed(unused)}")
        return list(by_name.values())

    def _stamped(self, content: bytes, version: str) -> tuple[bytes, set[str]]:
        """Patterns see neither a byte-order mark nor CRLF, and the file keeps both."""
        mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
        ending = b"\r\n" if content.count(b"\r\n") == content.count(b"\n") > 0 else b"\n"
        text = content.removeprefix(mark).replace(ending, b"\n").decode(errors="surrogateescape")
        used = set()
        for pattern, replacement in self.patterns:
            plain = replacement.replace("{version}", version).replace("\\", "\\\\")
            text, count = re.subn(pattern, plain, text, flags=re.MULTILINE)
            if count:
                used.add(pattern)
        return mark + text.encode(errors="surrogateescape").replace(b"\n", ending), used


def _check_stampable(name: str, content: bytes) -> None:
    if b"\0" in content:
        raise InputError(f"{name}: it is a binary file, which a stamp would damage. Leave it out")
    folder, _, base = name.partition("/")
    if is_dist_info(folder) and base in ("METADATA", "WHEEL"):
        raise InputError(f"{name}: it follows the wheel's name, and takes no stamp. Leave it out")


def _listed(patterns: Iterable[str]) -> str:
    return ", ".join(map(repr, patterns))
