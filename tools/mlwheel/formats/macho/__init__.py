"""Reads macOS's Mach-O files, edits their load commands, and signs them. Knows nothing of wheels.

macholib reads neither signatures nor exports, and holds every section in memory.
"""

from mlwheel.formats.macho.editor import apply_edit
from mlwheel.formats.macho.image import is_loadable, read
from mlwheel.formats.macho.symbols import for_cpu, read_object, unbound

__all__ = ["apply_edit", "for_cpu", "is_loadable", "read", "read_object", "unbound"]
