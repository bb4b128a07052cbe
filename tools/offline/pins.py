"""The modules that bazelw takes from Debian, read from assets/pins.toml."""

import tomllib
from pathlib import Path

ASSETS = Path(__file__).resolve().with_name("assets")

_PINS = tomllib.loads((ASSETS / "pins.toml").read_text(encoding="utf-8"))
DEBIAN_SUITE: str = _PINS["suite"]
DEBIAN_MODULES: dict[str, dict[str, str]] = _PINS["modules"]
EMPTY_MODULES: list[str] = _PINS["empty_modules"]
FIRST_TOO_NEW: int = _PINS["first_too_new"]
TOO_OLD_MODULES: list[str] = _PINS["too_old_modules"]
