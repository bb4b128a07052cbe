"""What the launcher provisions, read from assets/pins.toml."""

import tomllib
from pathlib import Path

ASSETS = Path(__file__).resolve().with_name("assets")

_PINS = tomllib.loads((ASSETS / "pins.toml").read_text(encoding="utf-8"))

DEFAULT_VERSION: str = _PINS["default_version"]
MAJORS: list[int] = _PINS["majors"]
RELEASE_SHA256: dict[str, str] = _PINS["release_sha256"]
DEBIAN_SUITE: str = _PINS["debian"]["suite"]
DEBIAN_MODULES: dict[str, dict[str, str]] = _PINS["debian"]["modules"]
EMPTY_MODULES: list[str] = _PINS["debian"]["empty_modules"]
FIRST_TOO_NEW: int = _PINS["debian"]["first_too_new"]
TOO_OLD_MODULES: list[str] = _PINS["debian"]["too_old_modules"]
