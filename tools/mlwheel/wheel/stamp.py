"""Replaces text in a wheel's files, such as the version in version.py."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from mlwheel.base.errors import InputError, refusing
from mlwheel.base.globs import matches
from mlwheel.wheel.files import Packer, WheelFile
from mlwheel.wheel.identity import is_dist_info


@dataclass(frozen=True)
class Stamp:
    files: tuple[str, ...] = ()
    """Globs for paths in the wheel."""
    patterns: tuple[tuple[str, str], ...] = ()
    """Regular expressions with text, in which `{version}` stands for the version."""
    kind: Literal["stamp", "rewrite"] = "stamp"
    """A stamp's text is plain, and a rewrite's may refer to groups."""

    def __post_init__(self) -> None:
        if bool(self.files) != bool(self.patterns):
            raise InputError("stamping needs both files and patterns")
        for pattern, text in self.patterns:
            reason = f"{self.kind} pattern {pattern!r} is not valid: {{error}}"
            with refusing(reason, re.error, OverflowError):
                matches_anything = re.fullmatch(pattern, "")
            with refusing(
                f"{self.kind} text {text!r} is not valid: {{error}}", re.error, IndexError
            ):
                re.sub(pattern, self._template(text, "0"), "")
            if matches_anything:
                raise InputError(f"{self.kind} pattern {pattern!r} matches empty text")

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
                raise InputError(f"no file to {self.kind} has a path that matches {glob!r}")

        unused = list(dict(self.patterns))
        for name in selected:
            old = by_name[name].read_text_file()
            _check_stampable(name, old, self.kind)
            new, used = self._stamped(old, version)
            if not used:
                patterns = _listed(dict(self.patterns))
                raise InputError(f"{name}: no {self.kind} pattern matches it: {patterns}")
            unused = [pattern for pattern in unused if pattern not in used]
            if new != old:
                by_name[name] = packer.pack(name, [new], executable=by_name[name].member.executable)
        if unused:
            raise InputError(
                f"nothing matches the {self.kind} {_listed(unused)}", ", ".join(selected)
            )
        return list(by_name.values())

    def _template(self, text: str, version: str) -> str:
        if self.kind == "stamp":
            return text.replace("{version}", version).replace("\\", "\\\\")
        # In octal, or the version's first digit would join a group's number before it.
        return text.replace("{version}", "".join(f"\\{ord(letter):03o}" for letter in version))

    def _stamped(self, content: bytes, version: str) -> tuple[bytes, set[str]]:
        """Patterns see neither a byte-order mark nor CRLF, and the file keeps both."""
        mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
        ending = b"\r\n" if content.count(b"\r\n") == content.count(b"\n") > 0 else b"\n"
        text = content.removeprefix(mark).replace(ending, b"\n").decode(errors="surrogateescape")
        used = set()
        for pattern, replacement in self.patterns:
            template = self._template(replacement, version)
            text, count = re.subn(pattern, template, text, flags=re.MULTILINE)
            if count:
                used.add(pattern)
        return mark + text.encode(errors="surrogateescape").replace(b"\n", ending), used


def _check_stampable(name: str, content: bytes, kind: str) -> None:
    if b"\0" in content:
        raise InputError(f"{name}: it is a binary file, which a {kind} would damage. Leave it out")
    folder, _, base = name.partition("/")
    if is_dist_info(folder) and base in ("METADATA", "WHEEL"):
        raise InputError(f"{name}: it follows the wheel's name, and takes no stamp. Leave it out")


def _listed(patterns: Iterable[str]) -> str:
    return ", ".join(map(repr, patterns))
