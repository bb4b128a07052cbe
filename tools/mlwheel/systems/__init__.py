"""Operating systems: their loaders' rules, their tags, and their own checks."""

from importlib import import_module

from mlwheel.systems.context import PYTHON, Context, Provider, Shipped, User
from mlwheel.systems.edits import Relink
from mlwheel.systems.model import HEAD_SIZE, System

_FOLDERS = ("linux", "macos", "windows")
SYSTEMS: dict[str, System] = {
    name: import_module(f"{__name__}.{name}").INSTANCE for name in _FOLDERS
}
LINUX = SYSTEMS["linux"]


def system_of(platform: str) -> System:
    """A wheel for `any`, or for no one system that we know, is taken for Linux's."""
    tags = platform.split(".")
    return next((one for one in SYSTEMS.values() if all(map(one.cpus_of, tags))), LINUX)
