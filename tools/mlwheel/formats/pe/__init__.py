"""Reads Windows' PE files, and renames the DLLs that they import. Knows nothing of wheels."""

from mlwheel.formats.pe.editor import apply_edit
from mlwheel.formats.pe.image import exports, is_loadable, read
from mlwheel.formats.pe.objects import is_for_link_time, read_object

__all__ = ["apply_edit", "exports", "is_for_link_time", "is_loadable", "read", "read_object"]
