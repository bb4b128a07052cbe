"""The Bazels that can be provided, read from pins.toml."""

import tomllib
from pathlib import Path

FILE = Path(__file__).resolve().with_name("pins.toml")

_PINS = tomllib.loads(FILE.read_text(encoding="utf-8"))
DEFAULT_VERSION: str = _PINS["default_version"]
MAJORS: list[int] = _PINS["majors"]
RELEASE_SHA256: dict[str, str] = _PINS["release_sha256"]
