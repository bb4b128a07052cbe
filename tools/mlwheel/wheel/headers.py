"""METADATA and WHEEL, edited field by field.

The `email` package would fold and encode the fields that we leave alone.
"""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from mlwheel.base.errors import InputError
from mlwheel.base.text import without_credentials

_BLANK_LINE = re.compile(r"\r?\n\r?\n")
_FIELD_START = re.compile(r"\r?\n(?![ \t])")
_FIELD = re.compile(r"([!-9;-~]+):[ \t]?(.*)", re.DOTALL)
# Case does not matter by the specs, but uv finds these only so.
_CASE_SENSITIVE = {name.lower(): name for name in ("Root-Is-Purelib", "Wheel-Version")}


@dataclass(frozen=True)
class Headers:
    fields: tuple[tuple[str, str], ...] = ()
    body: str | None = None
    is_garbled: bool = False
    """Whether installers would misread the file that this came from. `dump` fixes that."""

    @classmethod
    def parse(cls, content: bytes) -> "Headers":
        text = content.decode("utf-8-sig", errors="surrogateescape").lstrip("\r\n")
        is_garbled = content.startswith((codecs.BOM_UTF8, b"\r", b"\n"))
        head, *body = _BLANK_LINE.split(text, maxsplit=1)
        fields = []
        for line in filter(str.strip, _FIELD_START.split(head)):
            if not (field := _FIELD.fullmatch(line)):
                shown = without_credentials(line)[:60]
                raise InputError(f"{shown!r} is not a line of the form 'Field: value'")
            name = _CASE_SENSITIVE.get(field[1].lower(), field[1])
            is_garbled |= name != field[1]
            fields.append((name, field[2].replace("\r\n", "\n")))
        return cls(tuple(fields), body[0] if body else None, is_garbled)

    def dump(self) -> bytes:
        text = "".join(f"{name}: {value}\n" for name, value in self.fields)
        text += "" if self.body is None else f"\n{self.body}"
        return text.encode(errors="surrogateescape")

    def values(self, name: str) -> list[str]:
        return [value.strip() for field, value in self.fields if field.lower() == name.lower()]

    def required(self, name: str) -> str:
        values = self.values(name)
        if len(values) != 1:
            raise InputError(f"it has {len(values)} {name} fields, and needs one")
        return values[0]

    def with_values(self, name: str, values: Iterable[str]) -> "Headers":
        """Replaces a field where it stands, or adds it at the end."""
        values = list(values)
        if values == self.values(name):
            return self
        matches = [n for n, (field, _) in enumerate(self.fields) if field.lower() == name.lower()]
        at = matches[0] if matches else len(self.fields)
        rest = [field for field in self.fields[at:] if field[0].lower() != name.lower()]
        # Indenting keeps a line of the value from being read as another field.
        new = [(name, "\n        ".join(value.splitlines())) for value in values]
        return replace(self, fields=(*self.fields[:at], *new, *rest))
