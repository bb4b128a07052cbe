"""Operating systems: their loaders' rules, their tags, and their own checks."""

from mlwheel.systems import linux, macos, windows
from mlwheel.systems.context import PYTHON, Context, Provider, Shipped, User
from mlwheel.systems.edits import Relink
from mlwheel.systems.model import HEAD_SIZE, System

SYSTEMS = {one.name.lower(): one for one in (linux.Linux(), macos.MacOS(), windows.Windows())}
LINUX = SYSTEMS["linux"]


def system_of(platform: str) -> System:
    """A wheel for `any`, or for no one system that we know, is taken for Linux's."""
    tags = platform.split(".")
    return next((one for one in SYSTEMS.values() if all(map(one.cpus_of, tags))), LINUX)
