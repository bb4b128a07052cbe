"""Decides which outside libraries a wheel must carry, and under which names."""

from mlwheel.bundle.closure import Exemptions, User, find_closure
from mlwheel.bundle.plan import Bundle, Library, named
from mlwheel.bundle.search import GivenFile, GivenFiles, Search, SystemSearch

__all__ = [
    "Bundle",
    "Exemptions",
    "GivenFile",
    "GivenFiles",
    "Library",
    "Search",
    "SystemSearch",
    "User",
    "find_closure",
    "named",
]
