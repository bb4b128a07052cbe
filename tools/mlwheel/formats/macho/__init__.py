"""Reads macOS's Mach-O files, edits their load commands, and signs them.

macholib reads neither signatures nor exports, and holds every section in memory.
"""

from mlwheel.formats.macho.editor import apply_edit
from mlwheel.formats.macho.facts import MachOFile, exports, read
from mlwheel.formats.macho.image import is_loadable, parts
